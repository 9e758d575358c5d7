// A dense row-major array in its stored form: what HBM holds and what files carry. No element takes less than a byte.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "isa/type.hpp"

namespace tpusim {

struct Tensor {
  Type type;
  std::vector<std::byte> bytes;

  static Tensor zeros(const Type& type);
  static Tensor poisoned(const Type& type);
  // Floats round to nearest even, and saturate into integers.
  static Tensor from_floats(const Type& type, std::span<const float> values);
  static Tensor from_integers(const Type& type, std::span<const int32_t> values);

  [[nodiscard]] int64_t size() const { return element_count(type.shape); }
  // Reads `out.size()` elements from the flat index `first` on, whatever the element type.
  void read(int64_t first, std::span<float> out) const;
  [[nodiscard]] std::vector<float> floats() const;
  [[nodiscard]] std::vector<int32_t> integers() const;
  [[nodiscard]] Tensor converted(DType dtype) const;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

}  // namespace tpusim
