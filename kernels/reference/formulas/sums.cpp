// Sums of two matrices, of all elements, and of each column.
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

}  // namespace tpusim::reference
