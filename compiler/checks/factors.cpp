#include "compiler/checks/factors.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tpusim::compiler {
namespace {

constexpr int64_t largest_factor = int64_t{1} << 30;

int64_t power_of_two_in(int64_t factor) { return factor & -factor; }
int64_t bounded(int64_t factor) {
  return factor <= largest_factor ? factor : std::min(power_of_two_in(factor), largest_factor);
}

int64_t factor_of_result(const Instruction& instruction, const std::vector<int64_t>& factors) {
  const auto factor = [&](size_t i) {
    const Operand& operand = instruction.operands[i];
    const auto* scalar = std::get_if<ScalarRegister>(&operand);
    return scalar != nullptr ? factors[scalar->id] : bounded(std::abs(std::get<int64_t>(operand)));
  };
  const auto* constant = std::get_if<int64_t>(&instruction.operands.back());
  const auto divided_by = [&](int64_t divisor) {
    return divisor != 0 && factor(1) % divisor == 0 ? factor(1) / std::abs(divisor) : 1;
  };
  const int64_t shift = constant != nullptr ? int64_t{1} << (*constant & 31) : 0;
  switch (instruction.opcode) {
    case Opcode::s_move: return factor(1);
    case Opcode::s_add:
    case Opcode::s_subtract:
    case Opcode::s_modulo:
    case Opcode::s_remainder:
    case Opcode::s_minimum:
    case Opcode::s_maximum: return std::gcd(factor(1), factor(2));
    case Opcode::s_select: return std::gcd(factor(2), factor(3));
    case Opcode::s_multiply: return bounded(factor(1) * factor(2));
    case Opcode::s_divide:
    case Opcode::s_quotient: return divided_by(constant != nullptr ? *constant : 0);
    // The builder writes a division or remainder by a power of two with these.
    case Opcode::s_shift_right:
    case Opcode::s_shift_logical: return divided_by(shift);
    case Opcode::s_and: return std::lcm(power_of_two_in(factor(1)), power_of_two_in(factor(2)));
    case Opcode::s_shift_left: return bounded(factor(1) * std::max<int64_t>(shift, 1));
    default: return 1;
  }
}

}  // namespace

std::vector<int64_t> find_factors(const Stage& stage) {
  std::vector<int64_t> promised(stage.scalar_registers, 1);
  for (const Instruction& instruction : stage.code) {
    if (instruction.opcode != Opcode::assert_multiple) continue;
    const auto* scalar = std::get_if<ScalarRegister>(&instruction.operands.front());
    if (scalar == nullptr) continue;
    promised[scalar->id] = bounded(std::lcm(promised[scalar->id], std::get<int64_t>(instruction.operands.back())));
  }
  // Registers start at 0, and each write can only lower a factor. A loop's counter settles on the second pass.
  std::vector<int64_t> factors(stage.scalar_registers, 0);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Instruction& instruction : stage.code) {
      if (!info(instruction.opcode).operands.starts_with('S')) continue;
      const int result = std::get<ScalarRegister>(instruction.operands.front()).id;
      const int64_t written = bounded(std::lcm(factor_of_result(instruction, factors), promised[result]));
      const int64_t lowered = std::gcd(factors[result], written);
      has_changed = has_changed || lowered != factors[result];
      factors[result] = lowered;
    }
  }
  return factors;
}

}  // namespace tpusim::compiler
