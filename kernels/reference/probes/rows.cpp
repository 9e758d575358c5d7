// Probes for the references that treat a matrix a row at a time. Random rows all have the same scale, mean and maximum.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/reference/probes/probes.hpp"

namespace tpusim::reference {
namespace {

enum class Peaks : uint8_t { none, at_the_ends, anywhere };

struct RowKind {
  double scale = 1;
  double offset = 0;
  Peaks peaks = Peaks::none;
};

// A peak is `height` above the offset, in units of the scale.
void reshape_rows(Probe& probe, std::string_view name, std::span<const RowKind> kinds, double height) {
  probe.change_rows(name, [&](int64_t index, std::span<double> row) {
    const RowKind& kind = kinds[index % kinds.size()];
    if (kind.peaks == Peaks::at_the_ends) {
      row.front() = height + (row.front() / 4);
      row.back() = height + (row.back() / 4);
    }
    if (kind.peaks == Peaks::anywhere) row[probe.pick(std::ssize(row), index)] = height;
    for (double& value : row) value = (value * kind.scale) + kind.offset;
  });
}

}  // namespace

void probe_activation(Probe& probe) {
  constexpr auto kinds = std::to_array<RowKind>({{.scale = 2}, {.scale = 40}, {.scale = 0.25}, {}, {.scale = 6}});
  reshape_rows(probe, "x", kinds, 0);
}

void probe_logits(Probe& probe) {
  constexpr auto kinds = std::to_array<RowKind>({
      {.offset = extreme_logit, .peaks = Peaks::at_the_ends},
      {.offset = low_logit},
      {.scale = 0.25},
      {.offset = -extreme_logit},
      {.peaks = Peaks::anywhere},
      {.peaks = Peaks::at_the_ends},
      {.scale = 40},
  });
  for (const char* name : {"x", "logits"}) reshape_rows(probe, name, kinds, peak_logit);
}

void probe_router(Probe& probe) {
  // A sigmoid that is far from 0 rounds to 0 or 1, and leaves nothing to choose by.
  const double offset = probe.arguments().choice("scoring", {"softmax", "sigmoid"}) == "softmax" ? extreme_logit : 1;
  const auto kinds = std::to_array<RowKind>({
      {.peaks = Peaks::at_the_ends},
      {.offset = offset},
      {},
      {.offset = -offset},
      {.scale = 0.5, .offset = -4},
  });
  reshape_rows(probe, "logits", kinds, 4);
  // Coarse logits tie, and then the earlier expert wins.
  probe.change_rows("logits", [](int64_t index, std::span<double> row) {
    if (index % 3 == 2)
      std::ranges::transform(row, row.begin(), [](double logit) { return std::round(4 * logit) / 4; });
  });
}

void probe_probabilities(Probe& probe) {
  probe.ignore_bounds_of("probabilities");
  probe.change_rows("probabilities", [&](int64_t index, std::span<double> row) {
    const auto spread = static_cast<double>(1 + (6 * (index % 3)));
    constexpr int64_t steps = 1024;
    for (int64_t key = 0; key < std::ssize(row); ++key) {
      const double draw = static_cast<double>(probe.pick(steps, (index * std::ssize(row)) + key)) / steps;
      row[key] = spread * std::pow(draw, spread);
    }
    softmax(row);
  });
}

void probe_norm(Probe& probe) {
  const Tensor& x = probe.arguments().tensor("x", {any, any});
  const int64_t columns = x.type.shape[1];
  // In rows this small, epsilon is as large as the mean square.
  const double tiny = std::sqrt(std::max(probe.arguments().number("epsilon").value_or(1e-6), 1e-12));
  const auto kinds = std::to_array<RowKind>({
      {.scale = 3, .offset = 2, .peaks = Peaks::at_the_ends},
      {.scale = tiny},
      {.scale = 20, .offset = -60},
      {.scale = 0.3, .peaks = Peaks::anywhere},
      {.scale = 0.1, .offset = 0.1},
  });
  const double height = std::sqrt(static_cast<double>(columns)) / 2;
  for (const char* name : {"x", "residual_in"}) reshape_rows(probe, name, kinds, height);

  // The backward pass removes the part of the gradient that lies along the row, and its mean. A random one has neither.
  if (!probe.may_change("d_out")) return;
  const Matrix weight = read_matrix(probe.arguments().tensor("weight", {columns}), 0, 1, columns);
  probe.change_rows("d_out", [&](int64_t index, std::span<double> gradient) {
    const RowKind& kind = kinds[index % kinds.size()];
    if (index >= x.type.shape[0] || std::ssize(gradient) != columns) return;
    const Matrix row = read_matrix(x, index * columns, 1, columns);
    for (int64_t column = 0; column < columns; ++column) {
      const double along = std::clamp((row.row(0)[column] - kind.offset) / kind.scale, -4.0, 4.0);
      gradient[column] += (along + 1) * std::copysign(0.5, weight.row(0)[column]);
    }
  });
}

}  // namespace tpusim::reference
