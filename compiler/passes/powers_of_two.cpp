// JAX spells `x // c` and `x % c` as a truncating division and a correction for negative x: a dozen operations on each
// vreg. When c is a power of two, they are one shift or one mask.
#include <bit>
#include <optional>

#include "compiler/builder.hpp"
#include "compiler/passes/passes.hpp"

namespace tpusim::compiler {
namespace {

class DivisionMatcher {
 public:
  explicit DivisionMatcher(ir::StageCode& code)
      : stage_(code.stage), writes_(ir::count_writes(code.stage, code.code)), makers_(code.stage.tile_types.size()) {}

  void visit(Instruction& instruction) {
    if (!is_tile_instruction(instruction.opcode) || !has_result(instruction.opcode)) return;
    if (instruction.opcode == Opcode::select) simplify(instruction);
    const auto result = std::get<TileRegister>(instruction.operands.front());
    if (writes_[ir::key_of(result)] == 1) makers_[result.id] = &instruction;
  }

 private:
  // The operands of the instruction that made a value, if it has this opcode.
  [[nodiscard]] std::span<const Operand> made_by(Opcode opcode, const Operand& value) const {
    const auto* tile = std::get_if<TileRegister>(&value);
    const Instruction* maker = tile == nullptr ? nullptr : makers_[tile->id];
    if (maker == nullptr || maker->opcode != opcode) return {};
    return std::span(maker->operands).subspan(1);
  }
  [[nodiscard]] bool is(const Operand& value, Opcode opcode, const Operand& left, const Operand& right) const {
    const std::span operands = made_by(opcode, value);
    return !operands.empty() && operands[0] == left && operands[1] == right;
  }
  // The left operand, if the right one is this constant.
  [[nodiscard]] Operand left_of(const Operand& value, Opcode opcode, int64_t right) const {
    const std::span operands = made_by(opcode, value);
    return !operands.empty() && constant_of(operands[1]) == right ? operands[0] : Operand();
  }

  // i32(x > 0) - i32(x < 0)
  [[nodiscard]] bool is_sign_of(const Operand& value, const Operand& x) const {
    const std::span terms = made_by(Opcode::subtract, value);
    if (terms.empty()) return false;
    const std::span positive = made_by(Opcode::convert, terms[0]);
    const std::span negative = made_by(Opcode::convert, terms[1]);
    return !positive.empty() && !negative.empty() && is(positive[0], Opcode::less, int64_t{0}, x) &&
           is(negative[0], Opcode::less, x, int64_t{0});
  }

  // where(is_negative & is_inexact, corrected, truncated)
  void simplify(Instruction& select) const {
    const std::span tests = made_by(Opcode::bit_and, select.operands[1]);
    const Operand& corrected = select.operands[2];
    const Operand& truncated = select.operands[3];
    const std::span quotient = made_by(Opcode::quotient, truncated);
    const std::span division = quotient.empty() ? made_by(Opcode::remainder, truncated) : quotient;
    if (tests.empty() || division.empty()) return;

    const Operand& x = division[0];
    const int64_t divisor = constant_of(division[1]).value_or(0);
    const auto* tile = std::get_if<TileRegister>(&x);
    const Type& type = stage_.type_of(select.operands.front());
    if (divisor <= 0 || !std::has_single_bit(static_cast<uint64_t>(divisor)) || type.dtype != DType::i32) return;
    if (tile == nullptr || makers_[tile->id] == nullptr || stage_.type_of(x) != type) return;
    if (!is(left_of(tests[1], Opcode::not_equal, 0), Opcode::remainder, x, divisor)) return;

    if (!quotient.empty() && is(corrected, Opcode::subtract, truncated, int64_t{1}) &&
        is_sign_of(left_of(tests[0], Opcode::not_equal, 1), x)) {
      select.opcode = Opcode::shift_right;
      select.operands = {select.operands.front(), x, int64_t{std::countr_zero(static_cast<uint64_t>(divisor))}};
    } else if (quotient.empty() && is(corrected, Opcode::add, truncated, divisor) &&
               is(tests[0], Opcode::less, truncated, int64_t{0})) {
      select.opcode = Opcode::bit_and;
      select.operands = {select.operands.front(), x, divisor - 1};
    }
  }

  const Stage& stage_;
  std::vector<int> writes_;
  std::vector<const Instruction*> makers_;  // by tile register; null for a variable
};

}  // namespace

void shift_for_powers_of_two(ir::StageCode& code, const PassContext& /*context*/) {
  DivisionMatcher matcher(code);
  ir::for_each_instruction(code.code, [&](Instruction& instruction) { matcher.visit(instruction); });
}

}  // namespace tpusim::compiler
