// Probes for long sums. Among thousands of random terms one is lost in the rounding, so some sums are given just a few.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/reference/formulas/formulas.hpp"
#include "kernels/reference/probes/probes.hpp"

namespace tpusim::reference {
namespace {

// What to multiply a term by, in one of `sums` sums of `terms` terms each. A third of the sums favour their first and
// last terms. Another third share all the terms out between them, like the teeth of a comb. The rest stay as they are.
double emphasis(int64_t sum, int64_t sums, int64_t term, int64_t terms) {
  if (sum % 3 == 0) return term == 0 || term == terms - 1 ? std::sqrt(static_cast<double>(terms)) / 2 : 0.75;
  if (sum % 3 == 2) return 1;
  const int64_t gap = std::min((sums + 1) / 3, terms);
  return term % gap == sum / 3 % gap ? std::sqrt(static_cast<double>(gap)) : 0;
}

// Makes a product's results about as large as its bias, where an activation bends. Each operand takes half of the
// factor, which keeps narrow floats in range. Integers cannot shrink so far, so only every second row or column does.
double shrinkage(const Tensor& operand, int64_t line, int64_t terms) {
  const DType dtype = operand.type.dtype;
  if (bit_size(dtype) < 8) return 1;
  if (is_float(dtype)) return std::pow(static_cast<double>(terms), -0.25);
  return line % 2 == 1 ? 1.0 / 48 : 1;
}

void probe_operands(Probe& probe, const Tensor& b) {
  const Tensor& a = probe.arguments().tensor("a", {any, any});
  const int64_t terms = a.type.shape[1];
  probe.change_rows("a", [&](int64_t index, std::span<double> row) {
    const double factor = shrinkage(a, index, terms);
    for (int64_t term = 0; term < terms; ++term) row[term] *= factor * emphasis(index, a.type.shape[0], term, terms);
  });
  const bool is_transposed = probe.arguments().flag("transpose_b");
  const std::array factors{shrinkage(b, 0, terms), shrinkage(b, 1, terms)};
  probe.change_rows("b", [&](int64_t index, std::span<double> row) {
    for (int64_t column = 0; column < std::ssize(row); ++column)
      row[column] *= factors[(is_transposed ? index : column) % 2];
  });
}

}  // namespace

void probe_product(Probe& probe) {
  probe_operands(probe, probe.arguments().tensor("b", {any, any}));
  // A bound that is tight makes the quantized values as exact as they can be.
  const Tensor& a = probe.arguments().tensor("a", {any, any});
  probe.ignore_bounds_of("a_max");
  probe.change_rows("a_max", [&](int64_t /*index*/, std::span<double> maxima) {
    if (std::ssize(maxima) != a.type.shape[0]) return;
    for (int64_t row = 0; row < std::ssize(maxima); ++row)
      maxima[row] = largest_magnitude(read_matrix(a, row * a.type.shape[1], 1, a.type.shape[1]).values());
  });
}

void probe_grouped_product(Probe& probe) { probe_operands(probe, probe.arguments().tensor("b", {any, any, any})); }

void probe_column_sums(Probe& probe) {
  const int64_t terms = probe.arguments().tensor("x", {any, any}).type.shape[0];
  probe.change_rows("x", [&](int64_t term, std::span<double> row) {
    for (int64_t column = 0; column < std::ssize(row); ++column)
      row[column] *= emphasis(column, std::ssize(row), term, terms);
  });
}

void probe_group_sums(Probe& probe) {
  const std::vector<int64_t> starts =
      group_starts(probe.arguments(), probe.arguments().tensor("x", {any, any}).type.shape[0]);
  probe.change_rows("x", [&](int64_t index, std::span<double> row) {
    const auto end = std::ranges::upper_bound(starts, index);
    if (end == starts.end()) return;
    const int64_t start = *std::prev(end);
    for (int64_t column = 0; column < std::ssize(row); ++column)
      row[column] *= emphasis(column, std::ssize(row), index - start, *end - start);
  });
}

void probe_total(Probe& probe) {
  // With both signs the total stays small, so that one term stands out from its rounding.
  probe.ignore_bounds_of("x");
  probe.change_rows("x", [&](int64_t index, std::span<double> row) {
    for (int64_t column = 0; column < std::ssize(row); ++column)
      row[column] = (1 + std::abs(row[column])) * (probe.pick(2, (index * std::ssize(row)) + column) == 0 ? 1 : -1);
  });
}

void probe_convolution(Probe& probe) {
  // With a mean, each output channel leans one way, and some are negative throughout a pooling window.
  probe.change_rows("x", [](int64_t /*index*/, std::span<double> pixel) {
    for (double& value : pixel) value += 1;
  });
}

}  // namespace tpusim::reference
