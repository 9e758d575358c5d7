// Compares a run's outputs with the expected ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/values/tensor.hpp"
#include "kernels/reference/reference.hpp"

namespace tpusim::driver {

struct Comparison {
  bool passed = true;
  double relative_l2_error = 0;
  double max_abs_error = 0;
  int64_t compared = 0;
  int64_t skipped = 0;     // where the expected value is NaN
  int64_t not_finite = 0;  // and should be; the errors leave these out
};

// The grid step that wrote an element.
struct Writer {
  std::string stage;
  std::vector<std::pair<std::string, int64_t>> step;  // each axis's name and index
};

struct Mismatch {
  std::string output;
  std::vector<int64_t> index;
  double got = 0;
  double expected = 0;
  std::optional<Writer> writer;
};

struct Verification : Comparison {
  std::string reference;  // "" if only files were compared with
  double tolerance = 0;
  std::vector<std::pair<std::string, Comparison>> outputs;
  std::vector<Mismatch> worst;          // of the outputs that failed, the worst first
  std::vector<std::string> unverified;  // the outputs that nothing was expected of
};

// `count` elements from the flat index `first` on. A double holds every element type exactly.
std::vector<double> exact_values(const Tensor& tensor, int64_t first, int64_t count);

// Compares each output that has an expected value of the same shape. Leaves `reference` and each `writer` empty.
Verification verify(const Tensors& outputs, const reference::Outputs& expected, double tolerance);

}  // namespace tpusim::driver
