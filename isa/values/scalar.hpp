// What each scalar instruction with two operands computes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "isa/opcode.hpp"

namespace tpusim {

constexpr bool is_scalar_division(Opcode opcode) { return opcode >= Opcode::s_divide && opcode <= Opcode::s_remainder; }
constexpr bool is_scalar_comparison(Opcode opcode) {
  return opcode >= Opcode::s_equal && opcode <= Opcode::s_less_equal;
}

constexpr int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

// The divisor of a division must not be zero.
constexpr int32_t compute_scalar(Opcode opcode, int32_t left, int32_t right) {
  const int64_t a = left;
  const int64_t b = right;
  const auto wrapped = [](int64_t value) { return static_cast<int32_t>(value); };
  switch (opcode) {
    case Opcode::s_add: return wrapped(a + b);
    case Opcode::s_subtract: return wrapped(a - b);
    case Opcode::s_multiply: return wrapped(a * b);
    case Opcode::s_divide: return wrapped(floor_divide(a, b));
    case Opcode::s_modulo: return wrapped(a - floor_divide(a, b) * b);
    case Opcode::s_quotient: return wrapped(a / b);
    case Opcode::s_remainder: return wrapped(a % b);
    case Opcode::s_minimum: return std::min(left, right);
    case Opcode::s_maximum: return std::max(left, right);
    case Opcode::s_and: return left & right;
    case Opcode::s_or: return left | right;
    case Opcode::s_xor: return left ^ right;
    case Opcode::s_shift_left: return wrapped(a << (b & 31));
    case Opcode::s_shift_right: return left >> (b & 31);
    case Opcode::s_shift_logical: return wrapped(static_cast<uint32_t>(left) >> (b & 31));
    case Opcode::s_equal: return wrapped(a == b);
    case Opcode::s_not_equal: return wrapped(a != b);
    case Opcode::s_less: return wrapped(a < b);
    case Opcode::s_less_equal: return wrapped(a <= b);
    default: return left;
  }
}

}  // namespace tpusim
