// One step of each optimizer.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {

Outputs adam(const Arguments& arguments) {
  Outputs outputs;
  Expected& master = outputs["new_master"] = widened(arguments.tensor("master", {any, any}));
  Expected& mean = outputs["new_mean"] = widened(arguments.tensor("mean", master.shape));
  Expected& mean_square = outputs["new_square"] = widened(arguments.tensor("square", master.shape));
  const Expected gradient = widened(arguments.tensor("gradient", master.shape));
  const double rate = arguments.number("learning_rate").value_or(0.1);
  const double beta1 = arguments.number("beta1").value_or(0.9);
  const double beta2 = arguments.number("beta2").value_or(0.999);
  const double epsilon = arguments.number("epsilon").value_or(1e-8);
  const double decay = arguments.number("weight_decay").value_or(0.01);
  const double step = arguments.number("step").value_or(1000);
  const double mean_bias = 1 - std::pow(beta1, step);
  const double square_bias = 1 - std::pow(beta2, step);
  const double mean_roundoff = arguments.roundoff_in("new_mean");
  const double square_roundoff = arguments.roundoff_in("new_square");
  const double master_roundoff = std::max({mean_roundoff, square_roundoff, arguments.roundoff_in("new_master")});
  // One minus a beta cancels, so rounding the beta to f32 moves it much further.
  const double beta_error = 0x1p-24 / std::max(1 - std::max(beta1, beta2), 0x1p-24);

  for (int64_t i = 0; i < std::ssize(master.values); ++i) {
    const double g = gradient.values[i];
    const double terms = std::hypot(beta1 * mean.values[i], (1 - beta1) * g);
    mean.values[i] = std::lerp(g, mean.values[i], beta1);
    mean.add_noise(i, mean_roundoff * terms);
    mean_square.values[i] = std::lerp(g * g, mean_square.values[i], beta2);
    mean_square.add_noise(i, (square_roundoff + beta_error) * (1 - beta2) * g * g);
    const double gain = rate / mean_bias / (std::sqrt(mean_square.values[i] / square_bias) + epsilon);
    master.add_noise(i, (master_roundoff + beta_error) * gain * terms);
    master.values[i] -= (gain * mean.values[i]) + (rate * decay * master.values[i]);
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

  for (double& kept : by_row) kept *= beta2;
  for (double& kept : by_column) kept *= beta2;
  for (int64_t i = 0; i < rows * columns; ++i) {
    const double added = (1 - beta2) * ((change[i] * change[i]) + epsilon);
    by_row[i / columns] += added / static_cast<double>(columns);
    by_column[i % columns] += added / static_cast<double>(rows);
  }
  const double mean_square = std::accumulate(by_column.begin(), by_column.end(), 0.0) / static_cast<double>(columns);
  for (int64_t i = 0; i < rows * columns; ++i)
    change[i] /= std::sqrt(by_row[i / columns] * by_column[i % columns] / mean_square);

  const double total = std::inner_product(change.begin(), change.end(), change.begin(), 0.0);
  const double size = std::sqrt(total / static_cast<double>(change.size()));
  const double rate =
      arguments.number("learning_rate").value_or(0.1) / std::max(size / arguments.number("clip").value_or(1), 1.0);
  const double roundoff = arguments.roundoff_in("new_master");
  for (int64_t i = 0; i < rows * columns; ++i) {
    master.values[i] -= rate * change[i];
    master.add_noise(i, roundoff * rate * change[i]);
  }
  outputs["weight"] = master;
  return outputs;
}

}  // namespace tpusim::reference
