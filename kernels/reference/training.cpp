// The references for the gradients of products, and for the optimizers.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {

Outputs column_sum(const Arguments& arguments) {
  Expected x = widened(arguments.tensor("x", {any, any}));
  Expected out = filled({x.shape[1]}, 0);
  for (int64_t row = 0; row < x.shape[0]; ++row) accumulate(out.values, 0, row_of(x, row));
  return single_output(std::move(out));
}

Outputs weight_gradient(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any});
  const int64_t m = x.type.shape[0];
  const int64_t k = x.type.shape[1];
  const Tensor& d_out = arguments.tensor("d_out", {m, any});
  const int64_t n = d_out.type.shape[1];
  const Matrix columns = transposed(read_matrix(x, 0, m, k).view());
  Outputs outputs;
  Expected& d_weight = outputs["d_weight"] = filled({k, n}, 0);
  accumulate(d_weight.values, 0, product(columns.view(), read_matrix(d_out, 0, m, n).view()).values());
  return outputs;
}

Outputs gradients_from_probabilities(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any, any});
  const Shape& queries = q.type.shape;
  const int64_t q_len = queries[2];
  const int64_t width = queries[3];
  const Tensor& k = arguments.tensor("k", {queries[0], any, any, width});
  const int64_t kv_len = k.type.shape[2];
  arguments.require(queries[1] % k.type.shape[1] == 0, "q_heads to be a multiple of kv_heads");
  const Tensor& v = arguments.tensor("v", k.type.shape);
  const Tensor& probabilities = arguments.tensor("probabilities", {queries[0], queries[1], q_len, kv_len});
  const Tensor& d_out = arguments.tensor("d_out", queries);
  const double scale = arguments.number("sm_scale").value_or(1 / std::sqrt(width));

  Outputs outputs{{"dq", filled(queries, 0)}, {"dk", filled(k.type.shape, 0)}, {"dv", filled(k.type.shape, 0)}};
  for (int64_t head = 0; head < queries[0] * queries[1]; ++head) {
    const int64_t q_start = head * q_len * width;
    const int64_t kv_start = head / (queries[1] / k.type.shape[1]) * kv_len * width;
    const Matrix p = read_matrix(probabilities, head * q_len * kv_len, q_len, kv_len);
    const Matrix gradient = read_matrix(d_out, q_start, q_len, width);
    Matrix d_scores = product(gradient.view(), transposed(read_matrix(v, kv_start, kv_len, width).view()).view());
    for (int64_t index = 0; index < q_len; ++index) {
      const std::span<double> row = d_scores.row(index);
      const double mean = std::inner_product(row.begin(), row.end(), p.row(index).begin(), 0.0);
      for (int64_t key = 0; key < kv_len; ++key) row[key] = scale * p.row(index)[key] * (row[key] - mean);
    }
    const auto add_product = [&](const char* name, int64_t start, const Matrix& left, const Matrix& right) {
      accumulate(outputs.at(name).values, start, product(left.view(), right.view()).values());
    };
    add_product("dq", q_start, d_scores, read_matrix(k, kv_start, kv_len, width));
    add_product("dk", kv_start, transposed(d_scores.view()), read_matrix(q, q_start, q_len, width));
    add_product("dv", kv_start, transposed(p.view()), gradient);
  }
  return outputs;
}

Outputs adam(const Arguments& arguments) {
  Outputs outputs;
  Expected& master = outputs["new_master"] = widened(arguments.tensor("master", {any, any}));
  Expected& mean = outputs["new_mean"] = widened(arguments.tensor("mean", master.shape));
  Expected& square = outputs["new_square"] = widened(arguments.tensor("square", master.shape));
  const Expected gradient = widened(arguments.tensor("gradient", master.shape));
  const double rate = arguments.number("learning_rate").value_or(0.1);
  const double beta1 = arguments.number("beta1").value_or(0.9);
  const double beta2 = arguments.number("beta2").value_or(0.999);
  const double epsilon = arguments.number("epsilon").value_or(1e-8);
  const double decay = arguments.number("weight_decay").value_or(0.01);
  const double step = arguments.number("step").value_or(1000);
  const double mean_bias = 1 - std::pow(beta1, step);
  const double square_bias = 1 - std::pow(beta2, step);

  for (size_t i = 0; i < master.values.size(); ++i) {
    const double g = gradient.values[i];
    mean.values[i] = std::lerp(g, mean.values[i], beta1);
    square.values[i] = std::lerp(g * g, square.values[i], beta2);
    const double change = mean.values[i] / mean_bias / (std::sqrt(square.values[i] / square_bias) + epsilon);
    master.values[i] -= rate * (change + (decay * master.values[i]));
  }
  outputs["weight"] = master;
  return outputs;
}

Outputs adafactor(const Arguments& arguments) {
  Outputs outputs;
  Expected& master = outputs["new_master"] = widened(arguments.tensor("master", {any, any}));
  const int64_t rows = master.shape[0];
  const int64_t columns = master.shape[1];
  std::vector<double>& by_row = (outputs["new_row_square"] = widened(arguments.tensor("row_square", {rows}))).values;
  std::vector<double>& by_column =
      (outputs["new_column_square"] = widened(arguments.tensor("column_square", {columns}))).values;
  std::vector<double> change = widened(arguments.tensor("gradient", master.shape)).values;
  const double beta2 = arguments.number("beta2").value_or(0.9);
  const double epsilon = arguments.number("epsilon").value_or(1e-30);

  for (double& square : by_row) square *= beta2;
  for (double& square : by_column) square *= beta2;
  for (int64_t i = 0; i < rows * columns; ++i) {
    const double square = (1 - beta2) * ((change[i] * change[i]) + epsilon);
    by_row[i / columns] += square / static_cast<double>(columns);
    by_column[i % columns] += square / static_cast<double>(rows);
  }
  const double mean_square = std::accumulate(by_column.begin(), by_column.end(), 0.0) / static_cast<double>(columns);
  for (int64_t i = 0; i < rows * columns; ++i)
    change[i] /= std::sqrt(by_row[i / columns] * by_column[i % columns] / mean_square);

  const double squares = std::inner_product(change.begin(), change.end(), change.begin(), 0.0);
  const double size = std::sqrt(squares / static_cast<double>(change.size()));
  const double rate =
      arguments.number("learning_rate").value_or(0.1) / std::max(size / arguments.number("clip").value_or(1), 1.0);
  for (int64_t i = 0; i < rows * columns; ++i) master.values[i] -= rate * change[i];
  outputs["weight"] = master;
  return outputs;
}

}  // namespace tpusim::reference
