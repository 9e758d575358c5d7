// The value of a tile register, and what each tile instruction computes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "isa/opcode.hpp"
#include "isa/type.hpp"

namespace tpusim {

// Dense and row-major, one word for each element (see number_format.hpp). A float is always exact in `dtype`.
class Tile {
 public:
  Tile() = default;
  explicit Tile(const Type& type) { reset(type); }

  // Keeps the storage when it is large enough. The contents are unspecified.
  void reset(const Type& type);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t capacity() const { return capacity_; }
  [[nodiscard]] float* floats() { return static_cast<float*>(words_.get()); }
  [[nodiscard]] const float* floats() const { return static_cast<const float*>(words_.get()); }
  [[nodiscard]] int32_t* integers() { return static_cast<int32_t*>(words_.get()); }
  [[nodiscard]] const int32_t* integers() const { return static_cast<const int32_t*>(words_.get()); }

 private:
  struct Release {
    void operator()(void* words) const;
  };
  Type type_;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
  std::unique_ptr<void, Release> words_;
};

// Computes any tile instruction but a load or store. `result` comes with its type set, and is none of `values`.
// `values` are the value operands in order, a scalar or literal as a tile of rank 0; `integers` are the rest.
void evaluate(Opcode opcode, std::span<const Tile* const> values, std::span<const int64_t> integers, Tile& result);
// An elementwise instruction of one float, such as `exp`, in double precision: for constants.
double compute_function(Opcode opcode, double x);

}  // namespace tpusim
