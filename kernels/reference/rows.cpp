// The references that treat a [rows, cols] matrix an element or a row at a time.
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {
namespace {

template <typename Change>
void for_each_row(Expected& matrix, Change change) {
  const int64_t columns = matrix.shape[1];
  for (int64_t row = 0; row < matrix.shape[0]; ++row) change(std::span(matrix.values).subspan(row * columns, columns));
}

double total(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Divides a row by its root mean square, then multiplies it by the weights.
void normalize(std::span<double> row, const std::vector<double>& weights, double epsilon) {
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  const double size = std::sqrt((squares / static_cast<double>(row.size())) + epsilon);
  for (size_t column = 0; column < row.size(); ++column) row[column] *= weights[column] / size;
}

}  // namespace

Outputs add(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("a", {any, any}));
  accumulate(out.values, 0, widened(arguments.tensor("b", out.shape)).values);
  return single_output(std::move(out));
}

Outputs sum(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any});
  const int64_t columns = x.type.shape[1];
  double result = 0;
  for (int64_t row = 0; row < x.type.shape[0]; ++row)
    result += total(read_matrix(x, row * columns, 1, columns).values());
  return single_output(filled({1, 1}, result));
}

Outputs row_softmax(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  for_each_row(out, softmax);
  return single_output(std::move(out));
}

Outputs rms_norm(const Arguments& arguments) {
  Outputs outputs;
  Expected& out = outputs["out"] = widened(arguments.tensor("x", {any, any}));
  const Expected weight = widened(arguments.tensor("weight", {out.shape[1]}));
  const double epsilon = arguments.number("epsilon").value_or(1e-6);
  if (arguments.flag("residual")) {
    accumulate(out.values, 0, widened(arguments.tensor("residual_in", out.shape)).values);
    outputs["residual_out"] = out;
  }
  for_each_row(out, [&](std::span<double> row) { normalize(row, weight.values, epsilon); });
  return outputs;
}

Outputs layer_norm(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  const Expected weight = widened(arguments.tensor("weight", {out.shape[1]}));
  const Expected bias = widened(arguments.tensor("bias", {out.shape[1]}));
  const double epsilon = arguments.number("epsilon").value_or(1e-5);
  for_each_row(out, [&](std::span<double> row) {
    const double mean = total(row) / static_cast<double>(row.size());
    for (double& value : row) value -= mean;
    normalize(row, weight.values, epsilon);
    accumulate(row, 0, bias.values);
  });
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
