// Probes for the optimizers, whose state and gradients span many orders of magnitude in real training.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/reference/probes/probes.hpp"

namespace tpusim::reference {
namespace {

// Multiplies each element by factor(row, column).
template <typename Factor>
void scale_elements(Probe& probe, std::string_view name, Factor factor) {
  probe.change_rows(name, [&](int64_t index, std::span<double> row) {
    for (int64_t column = 0; column < std::ssize(row); ++column) row[column] *= factor(index, column);
  });
}

// Makes the running means of squares positive, with the size size(row, column).
template <typename Size>
void make_squares(Probe& probe, std::string_view name, Size size) {
  probe.ignore_bounds_of(name);
  probe.change_rows(name, [&](int64_t index, std::span<double> row) {
    for (int64_t column = 0; column < std::ssize(row); ++column)
      row[column] = (0.25 + std::abs(row[column])) * size(index, column);
  });
}

}  // namespace

void probe_adam(Probe& probe) {
  const double epsilon = std::max(probe.arguments().number("epsilon").value_or(1e-8), 1e-12);
  // Where the gradient is as small as epsilon, it shows whether epsilon is added, and inside the root or outside.
  const std::array sizes{1.0, epsilon, 1e-3, 30.0, std::sqrt(epsilon)};
  const auto size = [&](int64_t row, int64_t column) { return sizes[(row + column) % sizes.size()]; };
  for (const char* name : {"gradient", "mean"}) scale_elements(probe, name, size);
  // In every third column the new gradient outweighs the old ones.
  make_squares(probe, "square",
               [&](int64_t row, int64_t column) { return square(size(row, column)) * (column % 3 == 0 ? 1e-3 : 1); });
}

void probe_adafactor(Probe& probe) {
  constexpr std::array sizes{2.0, 8.0, 0.5};
  const auto size = [&](int64_t line) { return sizes[line % sizes.size()]; };
  // The gradient outgrows the state, so the update is clipped.
  scale_elements(probe, "gradient", [&](int64_t row, int64_t column) { return size(row) * size(column); });
  for (const char* name : {"row_square", "column_square"})
    make_squares(probe, name, [&](int64_t /*row*/, int64_t line) { return size(line); });
}

}  // namespace tpusim::reference
