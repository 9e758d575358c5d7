#include "sim/state/registers.hpp"

#include <algorithm>
#include <utility>

#include "isa/operands.hpp"
#include "isa/values/number_format.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::sim {
namespace {

// A large tile shows the start of its first rows.
std::string format_tile(const Tile& tile) {
  static constexpr int64_t most_shown = 8;
  const auto element = [&](int64_t i) {
    if (is_unsigned(tile.type().dtype)) return std::to_string(static_cast<uint32_t>(tile.integers()[i]));
    return is_float(tile.type().dtype) ? fmt::format("{:.6g}", tile.floats()[i]) : std::to_string(tile.integers()[i]);
  };
  if (tile.type().rank() == 0) return element(0);
  const auto list = [](int64_t size, const auto& item) {
    std::vector<std::string> items;
    for (int64_t i = 0; i < std::min(size, most_shown); ++i) items.push_back(item(i));
    if (size > most_shown) items.emplace_back("...");
    return "[" + join(items) + "]";
  };
  const int64_t columns = tile.type().shape.back();
  const auto row = [&](int64_t r) { return list(columns, [&](int64_t c) { return element(r * columns + c); }); };
  return tile.type().rank() == 1 ? row(0) : list(tile.size() / columns, row);
}

}  // namespace

void Registers::reset(const Stage& stage, std::span<const Lifetime> lifetimes, std::span<const int32_t> literals) {
  stage_ = &stage;
  lifetimes_ = lifetimes;
  scalars.assign(stage.scalar_registers, 0);
  scalars.insert(scalars.end(), literals.begin(), literals.end());
  free_.clear();
  tiles_ = std::vector<Tile>(stage.tile_types.size());
}

const Tile& Registers::value(const Operand& operand, DType dtype) {
  if (const auto* tile = std::get_if<TileRegister>(&operand)) {
    if (!holds(*tile)) fault("this reads t{} before anything is written to it", tile->id);
    return tiles_[tile->id];
  }
  Tile& literal = literals_[next_literal_++ % literals_.size()];
  literal.reset({dtype, {}});
  const auto* number = std::get_if<double>(&operand);
  if (is_float(dtype)) {
    const auto* whole = std::get_if<int64_t>(&operand);
    const int64_t integer = whole != nullptr ? *whole : number != nullptr ? 0 : scalar(operand);
    *literal.floats() = number != nullptr ? static_cast<float>(*number) : static_cast<float>(integer);
    round_to(dtype, literal.floats(), 1);
  } else {
    *literal.integers() = number != nullptr ? static_cast<int32_t>(*number) : scalar(operand);
    wrap_to(dtype, literal.integers(), 1);
  }
  return literal;
}

Tile Registers::allocate(const Type& type) {
  const int64_t size = element_count(type.shape);
  const auto fitting = std::find_if(free_.rbegin(), free_.rend(), [&](const Tile& tile) {
    return tile.capacity() >= size && tile.capacity() <= 2 * size + lanes;
  });
  if (fitting == free_.rend()) return Tile(type);
  Tile tile = std::move(*fitting);
  free_.erase(std::next(fitting).base());
  tile.reset(type);
  return tile;
}

void Registers::release(Tile tile) {
  if (tile.size() > 0) free_.push_back(std::move(tile));
}

void Registers::write(const Operand& result, Tile tile) {
  release(std::exchange(tiles_[std::get<TileRegister>(result).id], std::move(tile)));
}

void Registers::retire(int position) {
  for_each_read(stage_->code[position], Overloaded{[](ScalarRegister) {},
                                                   [&](TileRegister tile) {
                                                     const Lifetime& life = lifetimes_[tile.id];
                                                     if (life.is_local && life.last == position)
                                                       release(std::exchange(tiles_[tile.id], Tile()));
                                                   }});
}

std::string format_print(const Instruction& instruction, Registers& registers, const std::vector<bool>& is_computed) {
  std::string line = std::get<std::string>(instruction.operands.front());
  size_t at = 0;
  for (const Operand& operand : std::span(instruction.operands).subspan(1)) {
    const auto* tile = std::get_if<TileRegister>(&operand);
    const auto* scalar = std::get_if<ScalarRegister>(&operand);
    const bool is_known = tile != nullptr ? registers.holds(*tile) : scalar == nullptr || is_computed[scalar->id];
    const DType dtype = std::holds_alternative<double>(operand) ? DType::f32 : DType::i32;
    const std::string shown = is_known ? format_tile(registers.value(operand, dtype)) : "(not computed)";
    at = std::min(line.find("{}", at), line.size());
    line.replace(at, 2, shown);
    at += shown.size();
  }
  return line;
}

}  // namespace tpusim::sim
