// How much the number formats of a kernel let it round. docs/verification.md explains the bounds that follow.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "isa/type.hpp"

namespace tpusim::reference {

// Arithmetic in f32 counts as 64 roundings, which covers long sums and the transcendental functions.
constexpr double f32_roundoff = 0x1p-18;

// The largest relative error of rounding to a type. An integer is exact.
inline double roundoff(DType dtype) {
  return is_float(dtype) ? std::max(std::ldexp(1, -1 - info(dtype).mantissa_bits), f32_roundoff) : 0;
}

struct Formats {
  DType products = DType::f32;  // what the operands of a matrix product may be rounded to
  std::map<std::string, DType, std::less<>> outputs;
};

}  // namespace tpusim::reference
