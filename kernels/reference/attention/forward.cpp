// Attention's output: each row's weights times the values.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "kernels/reference/attention/attention.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

// Few enough for their weights to stay in the cache from one pass to the next.
constexpr int64_t rows_at_once = 24;

void write_band(const Head& head, int64_t first_row, const Rounded& result, double roundoff, Expected& out) {
  const int64_t width = out.shape.back();
  for (int64_t r = 0; r < result.values.rows(); ++r) {
    const int64_t place = head.rows[first_row + r];
    std::ranges::copy(result.values.row(r), out.row(place).begin());
    for (int64_t column = 0; column < width; ++column) {
      // Weights that are alike round alike, which scales the whole result.
      const double in_common = square(roundoff * result.values.row(r)[column]);
      out.add_noise((place * width) + column, std::sqrt(std::max(result.variances.row(r)[column], in_common)));
    }
  }
}

}  // namespace

double attention_roundoff(const Arguments& arguments, std::string_view output) {
  return std::max(arguments.product_roundoff(), arguments.roundoff_in(output));
}

Outputs attend(const Arguments& arguments, const Heads& heads) {
  const double roundoff = attention_roundoff(arguments, "out");
  Expected out = filled(heads.out_shape, undefined);
  const int64_t all_rows = element_count(out.shape) / out.shape.back();
  out.allocate_noise();
  std::atomic<int64_t> rows_done = 0;
  heads.for_each([&](const Head& head) {
    const Weigher weigher(head, heads.scoring, roundoff);
    const Matrix v_squares = squares((head.v_terms.rows() > 0 ? head.v_terms : head.v).view());
    const Multiplier by_v(head.v.view());
    const RoughMultiplier by_v_squares(v_squares.view());
    const auto attend_band = [&](int64_t row, int64_t rows) {
      const auto is_needed = [&](int64_t place) { return arguments.needs_rows(place, 1); };
      if (std::ranges::none_of(std::span(head.rows).subspan(row, rows), is_needed)) return;

      const Band band = weigher.band(row, rows);
      const Rounded result{by_v.by_rows(band.weights.values.view(), band.keys.first),
                           by_v_squares.by_rows(band.weights.variances.view(), band.keys.first)};
      write_band(head, row, result, roundoff, out);
      // A sequence that has no tokens yet gives zeros.
      if (head.k.rows() == 0) return;
      for (const int64_t blind : band.undefined_rows) std::ranges::fill(out.row(head.rows[blind]), undefined);
      arguments.report_progress(static_cast<double>(rows_done += rows), static_cast<double>(all_rows));
    };
    in_stretches(head.q.rows(), rows_at_once, attend_band, head_bytes(head.k.rows(), rows_at_once));
  });
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
