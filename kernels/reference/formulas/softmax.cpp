// The softmax of each row, and the cross-entropy loss.
#include <algorithm>
#include <cmath>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {
namespace {

// Turns a row of logits into probabilities, and returns the logarithm of the sum of their exponentials.
double normalize_logits(Expected& matrix, int64_t index, double roundoff) {
  // A base-2 exponent multiplies the logits themselves, which rounds them as f32.
  constexpr double logit_roundoff = 0x1p-23;
  const std::span<double> row = matrix.row(index);
  const std::vector<double> logits(row.begin(), row.end());
  const double largest = std::ranges::max(logits);
  const double log_sum = softmax(row);
  for (int64_t column = 0; column < std::ssize(row); ++column) {
    if (std::isinf(logits[column])) continue;
    // An error in an exponent is a relative error in its exponential.
    const double exponent_error =
        (roundoff * std::max(1.0, (largest - logits[column]) / 2)) + (logit_roundoff * std::abs(largest));
    matrix.add_noise((index * std::ssize(row)) + column, row[column] * exponent_error);
  }
  return log_sum;
}

}  // namespace

Outputs row_softmax(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  for (int64_t index = 0; index < out.shape[0]; ++index) normalize_logits(out, index, arguments.roundoff_in("out"));
  return single_output(std::move(out));
}

Outputs cross_entropy(const Arguments& arguments) {
  Outputs outputs;
  Expected& d_logits = outputs["d_logits"] = widened(arguments.tensor("logits", {any, any}));
  const std::vector<int32_t> labels = arguments.tensor("labels", {d_logits.shape[0]}).integers();
  Expected& loss = outputs["loss"] = filled({d_logits.shape[0]}, 0);
  for (int64_t index = 0; index < loss.shape[0]; ++index) {
    const int64_t label = arguments.entry("labels", labels, index, 0, d_logits.shape[1] - 1);
    double& at_label = d_logits.row(index)[label];
    const double logit = at_label;
    const double log_sum = normalize_logits(d_logits, index, arguments.roundoff_in("d_logits"));
    loss.values[index] = log_sum - logit;
    loss.add_noise(index, arguments.roundoff_in("loss") * std::max({1.0, std::abs(log_sum), std::abs(logit)}));
    at_label -= 1;
  }
  return outputs;
}

}  // namespace tpusim::reference
