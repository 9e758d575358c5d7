// What each scalar instruction with two operands computes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "isa/opcode_table.hpp"

namespace tpusim {

constexpr bool takes_two_scalars(Opcode opcode) { return info(opcode).operands == "Sss"; }
constexpr bool is_scalar_division(Opcode opcode) { return has(opcode, Traits::divides); }

constexpr int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

// These compute in 64 bits, where nothing overflows.
// clang-format off
inline constexpr OpcodeTable<int64_t (*)(int64_t, int64_t)> scalar_operations{takes_two_scalars, {
    {Opcode::s_add,           [](int64_t a, int64_t b) { return a + b; }},
    {Opcode::s_subtract,      [](int64_t a, int64_t b) { return a - b; }},
    {Opcode::s_multiply,      [](int64_t a, int64_t b) { return a * b; }},
    {Opcode::s_divide,        floor_divide},
    {Opcode::s_modulo,        [](int64_t a, int64_t b) { return a - floor_divide(a, b) * b; }},
    {Opcode::s_quotient,      [](int64_t a, int64_t b) { return a / b; }},
    {Opcode::s_remainder,     [](int64_t a, int64_t b) { return a % b; }},
    {Opcode::s_minimum,       [](int64_t a, int64_t b) { return std::min(a, b); }},
    {Opcode::s_maximum,       [](int64_t a, int64_t b) { return std::max(a, b); }},
    {Opcode::s_and,           [](int64_t a, int64_t b) { return a & b; }},
    {Opcode::s_or,            [](int64_t a, int64_t b) { return a | b; }},
    {Opcode::s_xor,           [](int64_t a, int64_t b) { return a ^ b; }},
    {Opcode::s_shift_left,    [](int64_t a, int64_t b) { return a << (b & 31); }},
    {Opcode::s_shift_right,   [](int64_t a, int64_t b) { return a >> (b & 31); }},
    {Opcode::s_shift_logical, [](int64_t a, int64_t b) { return (a & int64_t{UINT32_MAX}) >> (b & 31); }},
    {Opcode::s_equal,         [](int64_t a, int64_t b) { return static_cast<int64_t>(a == b); }},
    {Opcode::s_not_equal,     [](int64_t a, int64_t b) { return static_cast<int64_t>(a != b); }},
    {Opcode::s_less,          [](int64_t a, int64_t b) { return static_cast<int64_t>(a < b); }},
    {Opcode::s_less_equal,    [](int64_t a, int64_t b) { return static_cast<int64_t>(a <= b); }},
}};
// clang-format on

// The divisor of a division must not be zero.
constexpr int32_t compute_scalar(Opcode opcode, int32_t left, int32_t right) {
  return static_cast<int32_t>(scalar_operations[opcode](left, right));
}

}  // namespace tpusim
