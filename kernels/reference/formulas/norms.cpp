// RMS norm and layer norm, and their gradients.
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {
namespace {

// Returns the mean.
double subtract_mean(std::span<double> row) {
  const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
  for (double& value : row) value -= mean;
  return mean;
}

double mean_product(std::span<const double> one, std::span<const double> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0) / static_cast<double>(one.size());
}

struct Normalization {
  double size = 1;  // what the row was divided by
  // The size of the terms that cancelled when its mean was subtracted, after that division.
  double cancelled = 0;
};

Normalization normalize(std::span<double> row, bool is_centred, double epsilon) {
  const double mean = is_centred ? subtract_mean(row) : 0;
  const double mean_square = mean_product(row, row);
  const double size = std::sqrt(mean_square + epsilon);
  for (double& value : row) value /= size;
  if (!is_centred) return {size, 0};
  return {size, std::sqrt(square(mean) + (mean_square / static_cast<double>(row.size()))) / size};
}

}  // namespace

Outputs rms_norm(const Arguments& arguments) {
  Outputs outputs;
  Expected& out = outputs["out"] = widened(arguments.tensor("x", {any, any}));
  const Expected weight = widened(arguments.tensor("weight", {out.shape[1]}));
  const double epsilon = arguments.number("epsilon").value_or(1e-6);
  if (arguments.flag("residual")) {
    accumulate(out.values, 0, widened(arguments.tensor("residual_in", out.shape)).values);
    outputs["residual_out"] = out;
  }
  for (int64_t index = 0; index < out.shape[0]; ++index) {
    const std::span<double> row = out.row(index);
    normalize(row, false, epsilon);
    for (size_t column = 0; column < row.size(); ++column) row[column] *= weight.values[column];
  }
  return outputs;
}

Outputs layer_norm(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  const int64_t columns = out.shape[1];
  const Expected weight = widened(arguments.tensor("weight", {columns}));
  const Expected bias = widened(arguments.tensor("bias", {columns}));
  const double epsilon = arguments.number("epsilon").value_or(1e-5);
  const double roundoff = arguments.roundoff_in("out");
  for (int64_t index = 0; index < out.shape[0]; ++index) {
    const std::span<double> row = out.row(index);
    const double cancelled = normalize(row, true, epsilon).cancelled;
    for (int64_t column = 0; column < columns; ++column) {
      out.add_noise((index * columns) + column, roundoff * weight.values[column] * (std::abs(row[column]) + cancelled));
      row[column] = (row[column] * weight.values[column]) + bias.values[column];
    }
  }
  return single_output(std::move(out));
}

Outputs norm_gradients(const Arguments& arguments) {
  Expected x = widened(arguments.tensor("x", {any, any}));
  const int64_t columns = x.shape[1];
  const Expected weight = widened(arguments.tensor("weight", {columns}));
  const bool is_centred = arguments.choice("norm", {"rms_norm", "layer_norm"}) == "layer_norm";
  const double epsilon = arguments.number("epsilon").value_or(is_centred ? 1e-5 : 1e-6);
  const double dx_roundoff = arguments.roundoff_in("dx");
  const double weight_roundoff = arguments.roundoff_in("d_weight");

  Outputs outputs;
  Expected& dx = outputs["dx"] = widened(arguments.tensor("d_out", x.shape));
  Expected& d_weight = outputs["d_weight"] = filled({columns}, 0);
  for (int64_t index = 0; index < x.shape[0]; ++index) {
    const std::span<double> row = x.row(index);
    const std::span<double> gradient = dx.row(index);
    const auto [size, cancelled] = normalize(row, is_centred, epsilon);
    for (int64_t column = 0; column < columns; ++column) {
      d_weight.values[column] += gradient[column] * row[column];
      d_weight.add_noise(column, weight_roundoff * gradient[column] * (std::abs(row[column]) + cancelled));
      gradient[column] *= weight.values[column];
    }
    const double along_row = mean_product(gradient, row);
    const double typical = std::sqrt(mean_product(gradient, gradient));
    for (int64_t column = 0; column < columns; ++column) {
      const double removed = typical * (std::abs(row[column]) + cancelled + (is_centred ? 1 : 0));
      dx.add_noise((index * columns) + column, dx_roundoff * std::hypot(gradient[column], removed) / size);
      gradient[column] = (gradient[column] - (along_row * row[column])) / size;
    }
    if (is_centred) subtract_mean(gradient);
  }
  if (arguments.flag("residual")) accumulate(dx.values, 0, widened(arguments.tensor("d_residual", x.shape)).values);
  return outputs;
}

}  // namespace tpusim::reference
