#include "kernels/reference/head.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas.hpp"
#include "support/error.hpp"

namespace tpusim::reference {
namespace {

struct Keys {
  int64_t first = 0;
  int64_t count = 0;
};

// The keys that the position of some row from `first_row` to `last_row` allows.
Keys keys_in_reach(const Head& head, const Scoring& scoring, int64_t first_row, int64_t last_row) {
  const auto position = [&](int64_t row) { return head.first_position + (row / head.rows_per_position); };
  const int64_t end = scoring.causal ? std::min(position(last_row) + 1, head.k.rows()) : head.k.rows();
  const int64_t first = scoring.window ? std::clamp<int64_t>(position(first_row) - *scoring.window + 1, 0, end) : 0;
  return {first, end - first};
}

// The softmax of a band of rows, over the keys in its reach.
struct Band {
  Keys keys;
  Matrix weights;
  Matrix cap_slopes;  // the soft cap's derivative at each logit, if there is one
  std::vector<int64_t> undefined_rows;
};

// Turns one row's products with the keys in its reach into weights. False if it sees none of them.
bool weigh_row(const Head& head, const Scoring& scoring, int64_t row, int64_t first_key, std::span<double> logits,
               std::span<double> cap_slopes) {
  if (head.bias != nullptr) {
    const int64_t start = head.bias_start + (row * head.k.rows()) + first_key;
    accumulate(logits, 0, read_matrix(*head.bias, start, 1, std::ssize(logits)).values());
  }
  for (double& logit : logits) logit *= scoring.scale;
  if (scoring.soft_cap) {
    for (size_t key = 0; key < logits.size(); ++key) {
      const double squashed = std::tanh(logits[key] / *scoring.soft_cap);
      logits[key] = squashed * *scoring.soft_cap;
      cap_slopes[key] = 1 - (squashed * squashed);
    }
  }
  int64_t seen = std::ssize(logits);
  if (!head.q_segments.empty()) {
    for (int64_t key = 0; key < std::ssize(logits); ++key) {
      if (head.kv_segments[first_key + key] == head.q_segments[row]) continue;
      logits[key] = -std::numeric_limits<double>::infinity();
      --seen;
    }
  }
  if (seen > 0) softmax(logits);
  return seen > 0;
}

Band weigh(const Head& head, const Scoring& scoring, const Matrix& k_transposed, int64_t first_row, int64_t rows) {
  Band band;
  band.keys = keys_in_reach(head, scoring, first_row, first_row + rows - 1);
  band.weights = product(head.q.view().row_range(first_row, rows),
                         k_transposed.view().column_range(band.keys.first, band.keys.count));
  if (scoring.soft_cap) band.cap_slopes = Matrix(rows, band.keys.count);

  for (int64_t r = 0; r < rows; ++r) {
    const Keys own = keys_in_reach(head, scoring, first_row + r, first_row + r);
    const int64_t before = std::max<int64_t>(own.first - band.keys.first, 0);
    const std::span<double> weights = band.weights.row(r);
    std::ranges::fill(weights.first(before), 0);
    std::ranges::fill(weights.subspan(before + own.count), 0);
    const auto slopes = scoring.soft_cap ? band.cap_slopes.row(r).subspan(before) : std::span<double>();
    if (weigh_row(head, scoring, first_row + r, own.first, weights.subspan(before, own.count), slopes)) continue;
    if (scoring.causal || scoring.window) {
      std::ranges::fill(weights, 0);
      band.undefined_rows.push_back(first_row + r);
    } else {
      std::ranges::fill(weights, 1 / static_cast<double>(weights.size()));
    }
  }
  return band;
}

// The chain rule through the softmax, the cap and the scale: from the weights' gradient to the products'.
void propagate(const Band& band, const Scoring& scoring, Matrix& gradient) {
  for (int64_t r = 0; r < gradient.rows(); ++r) {
    const std::span<double> row = gradient.row(r);
    const std::span<const double> weights = band.weights.row(r);
    const double mean = std::inner_product(row.begin(), row.end(), weights.begin(), 0.0);
    for (size_t key = 0; key < row.size(); ++key) {
      const double slope = scoring.soft_cap ? band.cap_slopes.row(r)[key] : 1;
      row[key] = (row[key] - mean) * weights[key] * slope * scoring.scale;
    }
  }
}

}  // namespace

Scoring read_scoring(const Arguments& arguments, int64_t head_dim, bool causal) {
  const Scoring scoring{.scale = arguments.number("sm_scale").value_or(1 / std::sqrt(head_dim)),
                        .soft_cap = arguments.number("soft_cap"),
                        .window = arguments.whole_number("sliding_window", 1),
                        .causal = causal};
  arguments.require(scoring.soft_cap.value_or(1) > 0, "a positive soft_cap");
  return scoring;
}

int64_t group_size(const Arguments& arguments, int64_t q_heads, int64_t kv_heads) {
  arguments.require(q_heads % kv_heads == 0,
                    fmt::format("q_heads ({}) to be a multiple of kv_heads ({})", q_heads, kv_heads));
  return q_heads / kv_heads;
}

Matrix attend(const Head& head, const Scoring& scoring) {
  const Matrix k_transposed = transposed(head.k.view());
  Matrix out(head.q.rows(), head.v.columns());
  for (int64_t row = 0; row < out.rows(); row += band_rows) {
    const Band band = weigh(head, scoring, k_transposed, row, std::min(band_rows, out.rows() - row));
    const View values = head.v.view().row_range(band.keys.first, band.keys.count);
    accumulate(out.values(), row * out.columns(), product(band.weights.view(), values).values());
    for (const int64_t blind : band.undefined_rows) std::ranges::fill(out.row(blind), undefined);
  }
  return out;
}

Gradients differentiate(const Head& head, const Scoring& scoring, const Matrix& d_out) {
  const Matrix k_transposed = transposed(head.k.view());
  const Matrix v_transposed = transposed(head.v.view());
  Gradients d{.q = Matrix(head.q.rows(), head.q.columns()),
              .k = Matrix(head.k.rows(), head.k.columns()),
              .v = Matrix(head.v.rows(), head.v.columns()),
              .bias = head.bias == nullptr ? Matrix() : Matrix(head.q.rows(), head.k.rows())};
  const auto add_product = [](Matrix& sums, int64_t first_row, View left, View right) {
    accumulate(sums.values(), first_row * sums.columns(), product(left, right).values());
  };

  for (int64_t row = 0; row < head.q.rows(); row += band_rows) {
    const int64_t rows = std::min(band_rows, head.q.rows() - row);
    const Band band = weigh(head, scoring, k_transposed, row, rows);
    const auto [first_key, keys] = band.keys;
    const View d_band = d_out.view().row_range(row, rows);
    Matrix d_scores = product(d_band, v_transposed.view().column_range(first_key, keys));
    propagate(band, scoring, d_scores);

    add_product(d.q, row, d_scores.view(), head.k.view().row_range(first_key, keys));
    add_product(d.k, first_key, transposed(d_scores.view()).view(), head.q.view().row_range(row, rows));
    add_product(d.v, first_key, transposed(band.weights.view()).view(), d_band);
    if (head.bias == nullptr) continue;
    for (int64_t r = 0; r < rows; ++r) accumulate(d.bias.row(row + r), first_key, d_scores.row(r));
  }
  return d;
}

}  // namespace tpusim::reference
