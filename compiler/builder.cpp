#include "compiler/builder.hpp"

#include <bit>
#include <iterator>

#include "compiler/limits.hpp"
#include "isa/values/scalar.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

// The result of `left OP right`, when it needs no instruction.
std::optional<Operand> identity(Opcode opcode, const Operand& left, int64_t right) {
  if ((right == 0 && has(opcode, Traits::keeps_at_0)) || (right == 1 && has(opcode, Traits::keeps_at_1))) return left;
  if (right == 0 && (opcode == Opcode::s_multiply || opcode == Opcode::s_and)) return int64_t{0};
  if (right == 1 && (opcode == Opcode::s_modulo || opcode == Opcode::s_remainder)) return int64_t{0};
  return std::nullopt;
}

}  // namespace

TileRegister Builder::new_tile(const Type& type) {
  check_shape(type.shape);
  stage_->tile_types.push_back(type);
  return {static_cast<int>(stage_->tile_types.size()) - 1};
}

int Builder::add_buffer(Buffer buffer) {
  check_shape(buffer.type.shape);
  if (std::ssize(stage_->buffers) == limits::buffers) {
    refuse("a stage may have {} buffers; declare scratch outside unrolled loops", limits::buffers);
  }
  buffer.name = unused_name(buffer.name, stage_->buffers);
  stage_->buffers.push_back(std::move(buffer));
  return static_cast<int>(stage_->buffers.size()) - 1;
}

void Builder::emit(Opcode opcode, std::vector<Operand> operands) {
  if (++emitted_ > limits::unrolled_instructions) {
    refuse("the stage unrolls into more than {} instructions; write its longest loop with loop(...)",
           limits::unrolled_instructions);
  }
  block_->push_back({.instruction = {opcode, std::move(operands), std::nullopt, source_}});
}

void Builder::emit_if(const Operand& when, Opcode opcode, std::vector<Operand> operands) {
  if (constant_of(when) == 0) return;
  emit(opcode, std::move(operands));
  if (const auto* guard = std::get_if<ScalarRegister>(&when)) block_->back().instruction.guard = *guard;
}

TileRegister Builder::tile(Opcode opcode, const Type& type, std::vector<Operand> operands) {
  const TileRegister result = new_tile(type);
  operands.insert(operands.begin(), result);
  emit(opcode, std::move(operands));
  return result;
}

Operand Builder::scalar(Opcode opcode, const Operand& left, const Operand& right) {
  const std::optional<int64_t> a = constant_of(left);
  const std::optional<int64_t> b = constant_of(right);
  if (b == 0 && is_scalar_division(opcode)) refuse("this divides by zero");
  if (a && b) return int64_t{compute_scalar(opcode, static_cast<int32_t>(*a), static_cast<int32_t>(*b))};
  if (a && has(opcode, Traits::commutes)) return scalar(opcode, right, left);
  if (b) {
    if (const std::optional<Operand> result = identity(opcode, left, *b)) return *result;
    const auto bits = static_cast<uint64_t>(*b);
    if (std::has_single_bit(bits) && opcode == Opcode::s_modulo) return scalar(Opcode::s_and, left, *b - 1);
    if (std::has_single_bit(bits) && opcode == Opcode::s_divide) {
      return scalar(Opcode::s_shift_right, left, int64_t{std::countr_zero(bits)});
    }
  }
  const ScalarRegister result = new_scalar();
  emit(opcode, {result, left, right});
  return result;
}

Operand Builder::select(const Operand& condition, const Operand& if_set, const Operand& if_zero) {
  if (const std::optional<int64_t> known = constant_of(condition)) return *known != 0 ? if_set : if_zero;
  if (if_set == if_zero) return if_set;
  const ScalarRegister result = new_scalar();
  emit(Opcode::s_select, {result, condition, if_set, if_zero});
  return result;
}

ScalarRegister Builder::in_register(const Operand& value) {
  const auto* scalar = std::get_if<ScalarRegister>(&value);
  return scalar != nullptr ? *scalar : new_variable(value);
}

ScalarRegister Builder::new_variable(const Operand& initial) {
  const ScalarRegister variable = new_scalar();
  emit(Opcode::s_move, {variable, initial});
  return variable;
}

void Builder::append(ir::Block nodes) {
  block_->insert(block_->end(), std::make_move_iterator(nodes.begin()), std::make_move_iterator(nodes.end()));
}

void Builder::branch(const Operand& condition, ir::Block if_set, ir::Block if_zero) {
  if (const std::optional<int64_t> known = constant_of(condition)) {
    append(std::move(*known != 0 ? if_set : if_zero));
    return;
  }
  block_->push_back(
      {ir::Node::Kind::branch, {.source = source_}, in_register(condition), std::move(if_set), std::move(if_zero)});
}

void Builder::loop(ir::Block first, const Operand& condition, ir::Block second) {
  if (constant_of(condition) == 0) {
    append(std::move(first));
    return;
  }
  const ScalarRegister again = in_register(condition);
  block_->push_back({ir::Node::Kind::loop, {.source = source_}, again, std::move(first), std::move(second)});
}

}  // namespace tpusim::compiler
