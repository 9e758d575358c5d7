// Products whose rows lie in consecutive groups, each with weights of its own.
#include <algorithm>

#include "kernels/reference/formulas/formulas.hpp"
#include "kernels/reference/formulas/operands.hpp"

namespace tpusim::reference {

std::vector<int64_t> group_starts(const Arguments& arguments, int64_t rows) {
  const std::vector<int32_t> sizes = arguments.tensor("group_sizes", {any}).integers();
  std::vector<int64_t> starts{0};
  for (int64_t group = 0; group < std::ssize(sizes); ++group)
    starts.push_back(starts.back() + arguments.entry("group_sizes", sizes, group, 0, rows - starts.back()));
  return starts;
}

Outputs grouped_matmul(const Arguments& arguments) {
  const int64_t groups = arguments.tensor("group_sizes", {any}).size();
  const Operands operands(arguments, {groups});
  const std::vector<int64_t> starts = group_starts(arguments, operands.rows());
  Expected out = filled({operands.rows(), operands.columns()}, 0);
  const auto rows_of = [&](int64_t first, int64_t count) { return operands.left(first, count); };
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t size = starts[group + 1] - starts[group];
    if (size > 0 && arguments.needs_rows(starts[group], size))
      multiply_rows(arguments, starts[group], size, rows_of, operands.right(group), out);
  }
  std::ranges::fill(std::span(out.values).subspan(starts.back() * operands.columns()), undefined);
  return single_output(std::move(out));
}

Outputs grouped_weight_gradient(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any});
  const Tensor& d_out = arguments.tensor("d_out", {x.type.shape[0], any});
  const int64_t k = x.type.shape[1];
  const int64_t n = d_out.type.shape[1];
  const std::vector<int64_t> starts = group_starts(arguments, x.type.shape[0]);
  Outputs outputs;
  Expected& d_weight = outputs["d_weight"] = filled({std::ssize(starts) - 1, k, n}, 0);
  for (int64_t group = 0; group < d_weight.shape[0]; ++group) {
    const int64_t size = starts[group + 1] - starts[group];
    if (size == 0) continue;
    multiply_transposed(arguments, group * k, read_matrix(x, starts[group] * k, size, k),
                        read_matrix(d_out, starts[group] * n, size, n), term_roundoff(arguments, x, d_out, "d_weight"),
                        d_weight);
  }
  return outputs;
}

}  // namespace tpusim::reference
