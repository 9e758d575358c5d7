// The gradients of dense attention, from its inputs or from the probabilities that its forward pass kept.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "kernels/reference/attention/attention.hpp"

namespace tpusim::reference {
namespace {

// A TPU flushes what is below f32's normal numbers to zero. The gradients of a key that no query attends to are made
// only of such terms, and later factors may lift what they lost above that limit.
constexpr double flushed_variance = square(std::numeric_limits<float>::min());

// The gradient of a band's products of q and k.
struct ScoreGradient {
  Rounded scores;
  // The error of each row's mean gradient is the same for all its keys. This is what it does to each score.
  Matrix shared_errors;
};

// The chain rule through the softmax, the cap and the scale. `d_weights` holds d_out times each value.
ScoreGradient propagate(const Band& band, const Scoring& scoring, Matrix d_weights, std::span<const double> d_out_norms,
                        std::span<const double> v_norms, double roundoff) {
  const int64_t rows = d_weights.rows();
  const int64_t keys = d_weights.columns();
  ScoreGradient d{{std::move(d_weights), Matrix(rows, keys)}, Matrix(rows, keys)};
  // The cap's slope is 1 - tanh^2, which cancels.
  const double slope_error = scoring.soft_cap ? 2 * roundoff : 0;
  for (int64_t r = 0; r < rows; ++r) {
    const std::span<double> row = d.scores.values.row(r);
    const std::span<const double> weights = band.weights.values.row(r);
    const std::span<const double> variances = band.weights.variances.row(r);
    const auto terms_of = [&](int64_t key) { return std::max(d_out_norms[r] * v_norms[key], std::abs(row[key])); };
    const double mean = dot(row, weights);
    double mean_variance = 0;
    for (int64_t key = 0; key < keys; ++key) mean_variance += variances[key] * square(terms_of(key));
    const double mean_error = std::max(std::sqrt(mean_variance), roundoff * std::abs(mean));

    for (int64_t key = 0; key < keys; ++key) {
      const double gain = scoring.scale * (scoring.soft_cap ? band.cap_slopes.row(r)[key] : 1);
      const double excess = row[key] - mean;
      const double shared = d.shared_errors.row(r)[key] = gain * weights[key] * mean_error;
      d.scores.variances.row(r)[key] = (square(gain * excess) * variances[key]) + square(shared) +
                                       square(gain * weights[key] * roundoff * terms_of(key)) +
                                       square(scoring.scale * weights[key] * excess * slope_error) + flushed_variance;
      row[key] = gain * weights[key] * excess;
    }
  }
  return d;
}

Rounded times(const Rounded& left, View right) {
  return {product(left.values.view(), right), rough_product(left.variances.view(), squares(right).view())};
}

Rounded transposed(const Rounded& matrix) {
  return {reference::transposed(matrix.values.view()), reference::transposed(matrix.variances.view())};
}

// A backward pass computes its logits again, and takes off a log-sum-exp that was stored in f32. If it adds in another
// order than the forward pass, their errors do not cancel, even for a key that has all the weight.
Band as_rebuilt(Band band) {
  constexpr double logit_roundoff = 0x1p-22;
  for (int64_t r = 0; r < band.weights.values.rows(); ++r) {
    const View weights = band.weights.values.view().row_range(r, 1);
    accumulate(band.weights.variances.row(r), 0, squares(weights, logit_roundoff * band.log_sums[r]).values());
  }
  for (double& variance : band.weights.variances.values()) variance += flushed_variance;
  return band;
}

// Sums the gradients of all heads. band_of(head) gives a function from a first row and a count to their weights.
template <typename BandOf>
Outputs differentiate(const Arguments& arguments, const Heads& heads, double roundoff, BandOf band_of) {
  const Shape& q_shape = arguments.tensor("q", {any, any, any, any}).type.shape;
  const Shape& k_shape = arguments.tensor("k", {any, any, any, any}).type.shape;
  const Tensor& d_out = arguments.tensor("d_out", heads.out_shape);
  const int64_t width = heads.out_shape.back();
  Outputs outputs;
  Expected& dq = outputs["dq"] = filled(q_shape, 0);
  Expected& dk = outputs["dk"] = filled(k_shape, 0);
  Expected& dv = outputs["dv"] = filled({k_shape[0], k_shape[1], k_shape[2], width}, 0);
  if (const Tensor* bias = arguments.optional_tensor("bias", {any, any, any, any}))
    outputs["d_bias"] = filled(bias->type.shape, 0);
  for (auto& [name, gradient] : outputs) gradient.allocate_noise();

  std::atomic<int64_t> rows_done = 0;
  heads.for_each([&](const Head& head) {
    const int64_t head_start = head.rows.front() / q_shape[2] / (q_shape[1] / k_shape[1]) * k_shape[2];
    const auto weights_of = band_of(head);
    const Multiplier v_transposed = Multiplier::transposing(head.v.view());
    const std::vector<double> v_norms = four_norms(head.v.view());
    for (int64_t row = 0; row < head.q.rows(); row += band_rows) {
      const int64_t rows = std::min(band_rows, head.q.rows() - row);
      const int64_t place = head.rows[row];
      arguments.report_progress(static_cast<double>(rows_done.fetch_add(rows) * width),
                                static_cast<double>(d_out.size()));
      const Band band = weights_of(row, rows);
      const auto [first_key, keys] = band.keys;
      const Matrix d_band = read_matrix(d_out, place * width, rows, width);
      const ScoreGradient d = propagate(band, heads.scoring, v_transposed.by_columns(d_band.view(), first_key, keys),
                                        four_norms(d_band.view()), std::span(v_norms).subspan(first_key), roundoff);

      const View k = head.k.view().row_range(first_key, keys);
      Rounded d_queries = times(d.scores, k);
      accumulate(d_queries.variances.values(), 0, squares(product(d.shared_errors.view(), k).view()).values());
      dq.add(place * q_shape[3], d_queries);
      dk.add((head_start + first_key) * q_shape[3], times(transposed(d.scores), head.q.view().row_range(row, rows)));
      dv.add((head_start + first_key) * width, times(transposed(band.weights), d_band.view()));
      for (int64_t r = 0; head.bias != nullptr && r < rows; ++r) {
        outputs.at("d_bias").add(((place + r) * k_shape[2]) + first_key, d.scores.values.row(r),
                                 d.scores.variances.row(r));
      }
    }
  });
  return outputs;
}

}  // namespace

Outputs attention_gradients(const Arguments& arguments) {
  const Heads heads = dense_heads(arguments);
  const double roundoff = attention_roundoff(arguments, "dq");
  return differentiate(arguments, heads, roundoff, [&](const Head& head) {
    return [weigher = Weigher(head, heads.scoring, roundoff)](int64_t row, int64_t rows) {
      return as_rebuilt(weigher.band(row, rows));
    };
  });
}

Outputs gradients_from_probabilities(const Arguments& arguments) {
  Heads heads = dense_heads(arguments);
  heads.scoring = {.scale = heads.scoring.scale};
  const Shape& out = heads.out_shape;
  const int64_t keys = arguments.tensor("k", {any, any, any, any}).type.shape[2];
  const Tensor& probabilities = arguments.tensor("probabilities", {out[0], out[1], out[2], keys});
  const double roundoff = attention_roundoff(arguments, "dq");
  return differentiate(arguments, heads, roundoff, [&](const Head& head) {
    return [&](int64_t row, int64_t rows) {
      const Matrix weights = read_matrix(probabilities, head.rows[row] * keys, rows, keys);
      return Band{.keys = {0, keys}, .weights = {weights, squares(weights.view(), roundoff)}};
    };
  });
}

}  // namespace tpusim::reference
