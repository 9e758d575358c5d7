// Sums of two matrices, of all elements, of each column, and of the results of a token's experts.
#include <algorithm>
#include <cmath>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {

Outputs add(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("a", {any, any}));
  const Expected b = widened(arguments.tensor("b", out.shape));
  const double roundoff = arguments.is_integer_output("out") ? 0 : arguments.roundoff_in("out");
  for (int64_t i = 0; i < std::ssize(out.values); ++i) {
    out.add_noise(i, roundoff * std::max(std::abs(out.values[i]), std::abs(b.values[i])));
    out.values[i] += b.values[i];
  }
  return single_output(std::move(out));
}

Outputs column_sum(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any});
  const int64_t columns = x.type.shape[1];
  const double roundoff = arguments.roundoff_in("out");
  Rounded sums{Matrix(1, columns), Matrix(1, columns)};
  for (int64_t row = 0; row < x.type.shape[0]; ++row) {
    const Matrix terms = read_matrix(x, row * columns, 1, columns);
    accumulate(sums.values.values(), 0, terms.values());
    accumulate(sums.variances.values(), 0, squares(terms.view(), roundoff).values());
  }
  Expected out = filled({columns}, 0);
  out.add(0, sums);
  return single_output(std::move(out));
}

Outputs sum(const Arguments& arguments) {
  const Expected columns = column_sum(arguments).at("out");
  Expected out = filled({1, 1}, 0);
  for (size_t column = 0; column < columns.values.size(); ++column) {
    out.values[0] += columns.values[column];
    out.add_noise(0, columns.noise[column]);
  }
  return single_output(std::move(out));
}

Outputs combine_experts(const Arguments& arguments) {
  Expected x = widened(arguments.tensor("x", {any, any, any}));
  Expected weights = widened(arguments.tensor("weights", {x.shape[1], x.shape[0]}));
  Expected out = filled({x.shape[1], x.shape[2]}, 0);
  const double roundoff = arguments.roundoff_in("out");
  for (int64_t row = 0; row < out.shape[0]; ++row) {
    for (int64_t expert = 0; expert < x.shape[0]; ++expert) {
      const std::span<double> result = x.row((expert * x.shape[1]) + row);
      for (int64_t column = 0; column < out.shape[1]; ++column) {
        const double term = weights.row(row)[expert] * result[column];
        out.row(row)[column] += term;
        out.add_noise((row * out.shape[1]) + column, roundoff * term);
      }
    }
  }
  return single_output(std::move(out));
}

Outputs combine_experts_gradients(const Arguments& arguments) {
  Outputs outputs;
  Expected& dx = outputs["dx"] = widened(arguments.tensor("x", {any, any, any}));
  const int64_t k = dx.shape[0];
  const int64_t rows = dx.shape[1];
  const Expected weights = widened(arguments.tensor("weights", {rows, k}));
  Expected d_out = widened(arguments.tensor("d_out", {rows, dx.shape[2]}));
  Expected& d_weights = outputs["d_weights"] = filled({rows, k}, 0);
  const double roundoff = arguments.roundoff_in("d_weights");
  for (int64_t choice = 0; choice < rows * k; ++choice) {
    const std::span<double> result = dx.row((choice % k * rows) + (choice / k));
    const std::span<double> gradient = d_out.row(choice / k);
    for (size_t column = 0; column < result.size(); ++column) {
      d_weights.values[choice] += gradient[column] * result[column];
      d_weights.add_noise(choice, roundoff * gradient[column] * result[column]);
      result[column] = weights.values[choice] * gradient[column];
    }
  }
  return outputs;
}

}  // namespace tpusim::reference
