// How to make the contents of an input that the job does not supply.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/values/tensor.hpp"

namespace tpusim {

struct Fill {
  enum class Kind : uint8_t {
    normal,    // mean `low`, standard deviation `high`
    uniform,   // from `low` to `high`, both included for integers; a constant when they are equal
    shuffled,  // a permutation of 0 .. `high` - 1, drawn again as often as the tensor needs
    sorted,    // as uniform, but rising along the last axis, like segment ids
    values,    // `values`, one for each element, or for each row of the last axis
  };
  Kind kind = Kind::normal;
  double low = 0;
  double high = 1;
  std::vector<int32_t> values;

  bool operator==(const Fill&) const = default;
};

// For an input whose kernel names no fill.
Fill default_fill(DType dtype);

// Refuses a fill that cannot make a tensor of this type.
void check_fill(const Fill& fill, const Type& type);

// The same arguments give the same tensor on every host. The name keeps one job's tensors apart.
Tensor generate(const Fill& fill, const Type& type, uint64_t seed, std::string_view name);

}  // namespace tpusim
