#include "sim/checker/contents.hpp"

#include <algorithm>

namespace tpusim::sim {
namespace {

// Whether the result can be defined, in part, although an operand is not.
bool can_discard_operand(Opcode opcode, DType dtype) {
  switch (opcode) {
    case Opcode::select:
    case Opcode::concatenate:
    case Opcode::gather:
    case Opcode::pack:
    case Opcode::bit_and:
    case Opcode::bit_or: return true;
    case Opcode::multiply: return !is_float(dtype);  // by zero
    default: return false;
  }
}

}  // namespace

void ContentsChecker::reset(const Stage& stage) {
  stage_ = &stage;
  buffers_.clear();
  for (const Buffer& buffer : stage.buffers) {
    buffers_.push_back({element_count(buffer.type.shape) * bit_size(buffer.type.dtype) / buffer.copies,
                        std::vector(buffer.copies, Contents::untouched)});
  }
  is_uninitialised_.assign(stage.tile_types.size(), false);
}

Contents ContentsChecker::of(const Corners& place) { return std::ranges::max(copies_under(place)); }

void ContentsChecker::released(const Corners& place) { std::ranges::fill(copies_under(place), Contents::untouched); }

void ContentsChecker::summarise(std::vector<int64_t>& summary) const {
  for (const Copies& copies : buffers_) {
    for (const Contents copy : copies.contents) summary.push_back(static_cast<int64_t>(copy));
  }
}

bool ContentsChecker::is_uninitialised(const Operand& operand) const {
  const auto* tile = std::get_if<TileRegister>(&operand);
  return tile != nullptr && is_uninitialised_[tile->id];
}

void ContentsChecker::loaded(const Instruction& load, const Corners& place) {
  is_uninitialised_[std::get<TileRegister>(load.operands.front()).id] = of(place) != Contents::defined;
}

void ContentsChecker::loaded_strays(const Instruction& load) {
  is_uninitialised_[std::get<TileRegister>(load.operands.front()).id] = false;
}

void ContentsChecker::computed(const Instruction& instruction) {
  const auto result = std::get<TileRegister>(instruction.operands.front());
  is_uninitialised_[result.id] = !can_discard_operand(instruction.opcode, stage_->type_of(result).dtype) &&
                                 std::ranges::any_of(std::span(instruction.operands).subspan(1),
                                                     [&](const Operand& source) { return is_uninitialised(source); });
}

void ContentsChecker::stored(const Instruction& store, const Corners& place) {
  written(place, is_uninitialised(store.operands[1]) ? Contents::uninitialised : Contents::defined);
}

}  // namespace tpusim::sim
