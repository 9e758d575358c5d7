#include "kernels/reference/attention/head.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/error.hpp"

namespace tpusim::reference {
namespace {

// Also finds the error of each, from the sizes of its query and its key.
void scale_logits(std::span<double> logits, double scale, double q_size, std::span<const double> k_sizes,
                  double roundoff, std::span<double> errors) {
  for (size_t key = 0; key < logits.size(); ++key) {
    const double logit = logits[key] *= scale;
    errors[key] = roundoff * std::max(q_size * k_sizes[key], std::abs(logit));
  }
}

// Turns the errors of a row's logits into the variances of its weights. A weight feels its own logit's error less as
// it nears 1, and feels the others' through the sum that it is divided by.
void spread_errors(std::span<const double> weights, std::span<double> errors, double roundoff) {
  constexpr double largest_error = 8;  // a logit of -inf has no finite one
  for (size_t key = 0; key < weights.size(); ++key) {
    const double error = std::min(errors[key], largest_error);
    errors[key] = weights[key] * error * (1 + error);  // nearly the weight times e^error - 1
  }
  const double of_the_sum = dot(errors, errors);
  for (size_t key = 0; key < weights.size(); ++key) {
    const double of_logits = (square(errors[key]) * (1 - (2 * weights[key]))) + (square(weights[key]) * of_the_sum);
    errors[key] = square(weights[key] * roundoff) + std::max(of_logits, 0.0);
  }
}

}  // namespace

Scoring read_scoring(const Arguments& arguments, int64_t head_dim, bool causal) {
  const Scoring scoring{.scale = arguments.number("sm_scale").value_or(1 / std::sqrt(head_dim)),
                        .soft_cap = arguments.number("soft_cap"),
                        .window = arguments.whole_number("sliding_window", 1),
                        .causal = causal,
                        .first_shift = arguments.whole_number(first_key_shift, -1).value_or(0),
                        .last_shift = arguments.whole_number(last_key_shift, -1).value_or(0)};
  arguments.require(scoring.soft_cap.value_or(1) > 0, "a positive soft_cap");
  return scoring;
}

int64_t group_size(const Arguments& arguments, int64_t q_heads, int64_t kv_heads) {
  arguments.require(q_heads % kv_heads == 0,
                    fmt::format("q_heads ({}) to be a multiple of kv_heads ({})", q_heads, kv_heads));
  return q_heads / kv_heads;
}

Keys keys_in_reach(const Head& head, const Scoring& scoring, int64_t first_row, int64_t last_row) {
  const int64_t keys = head.k.rows();
  const int64_t end =
      std::clamp<int64_t>((scoring.causal ? head.position_of(last_row) + 1 : keys) + scoring.last_shift, 0, keys);
  const int64_t oldest = scoring.window ? head.position_of(first_row) - *scoring.window + 1 : 0;
  const int64_t first = std::clamp<int64_t>(oldest + scoring.first_shift, 0, end);
  return {first, end - first};
}

Weigher::Weigher(const Head& head, const Scoring& scoring, double roundoff)
    : head_(head),
      scoring_(scoring),
      roundoff_(roundoff),
      k_transposed_(Multiplier::transposing(head.k.view())),
      q_norms_(four_norms((head.q_terms.rows() > 0 ? head.q_terms : head.q).view())),
      k_norms_(four_norms((head.k_terms.rows() > 0 ? head.k_terms : head.k).view())) {}

// Turns a row's products with the keys into logits, and finds how far rounding may move each.
void Weigher::score(const Row& row) const {
  if (head_.bias != nullptr) {
    const int64_t start = (head_.rows[row.index] * head_.k.rows()) + row.first_key;
    accumulate(row.logits, 0, read_matrix(*head_.bias, start, 1, std::ssize(row.logits)).values());
  }
  const double q_size = q_norms_[row.index] * std::abs(scoring_.scale);
  scale_logits(row.logits, scoring_.scale, q_size, std::span(k_norms_).subspan(row.first_key), roundoff_, row.errors);
  if (!scoring_.soft_cap) return;
  for (size_t key = 0; key < row.logits.size(); ++key) {
    const double squashed = std::tanh(row.logits[key] / *scoring_.soft_cap);
    row.logits[key] = squashed * *scoring_.soft_cap;
    row.cap_slopes[key] = 1 - square(squashed);
    // A tanh that is built from an exponential is exact only to a share of 1, not of its result.
    const double of_tanh = std::max(roundoff_ * std::abs(row.logits[key]), 0x1p-23 * *scoring_.soft_cap);
    row.errors[key] = std::max(of_tanh, row.errors[key] * row.cap_slopes[key]);
  }
}

// Returns whether any key is left.
bool Weigher::hide_other_segments(const Row& row) const {
  int64_t seen = std::ssize(row.logits);
  if (head_.q_segments.empty()) return seen > 0;
  for (size_t key = 0; key < row.logits.size(); ++key) {
    if (head_.kv_segments[row.first_key + key] == head_.q_segments[row.index]) continue;
    row.logits[key] = -std::numeric_limits<double>::infinity();
    --seen;
  }
  return seen > 0;
}

Band Weigher::band(int64_t first_row, int64_t rows) const {
  Band band{.keys = keys_in_reach(head_, scoring_, first_row, first_row + rows - 1)};
  band.weights = {k_transposed_.by_columns(head_.q.view().row_range(first_row, rows), band.keys.first, band.keys.count),
                  Matrix::uninitialised(rows, band.keys.count)};
  band.log_sums.resize(rows);
  if (scoring_.soft_cap) band.cap_slopes = Matrix(rows, band.keys.count);

  for (int64_t r = 0; r < rows; ++r) {
    const Keys own = keys_in_reach(head_, scoring_, first_row + r, first_row + r);
    const int64_t before = std::clamp<int64_t>(own.first - band.keys.first, 0, band.keys.count);
    const std::span<double> weights = band.weights.values.row(r);
    for (const std::span<double> line : {weights, band.weights.variances.row(r)}) {
      std::ranges::fill(line.first(before), 0);
      std::ranges::fill(line.subspan(before + own.count), 0);
    }
    const Row row{.index = first_row + r,
                  .first_key = own.first,
                  .logits = weights.subspan(before, own.count),
                  .errors = band.weights.variances.row(r).subspan(before, own.count),
                  .cap_slopes = scoring_.soft_cap ? band.cap_slopes.row(r).subspan(before) : std::span<double>()};
    score(row);
    if (hide_other_segments(row)) {
      band.log_sums[r] = softmax(row.logits);
    } else if (scoring_.causal || scoring_.window) {
      std::ranges::fill(weights, 0);
      band.undefined_rows.push_back(row.index);
    } else {
      std::ranges::fill(weights, 1 / static_cast<double>(weights.size()));
    }
    spread_errors(row.logits, row.errors, roundoff_);
  }
  return band;
}

}  // namespace tpusim::reference
