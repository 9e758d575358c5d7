// The contents of one core's registers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "isa/analysis/liveness.hpp"
#include "isa/program.hpp"
#include "isa/values/tile.hpp"

namespace tpusim::sim {

class Registers {
 public:
  std::vector<int32_t> scalars;  // the stage's, and then the literals of its decoded instructions

  void reset(const Stage& stage, std::span<const Lifetime> lifetimes, std::span<const int32_t> literals);

  // Of a scalar register or an integer.
  [[nodiscard]] int32_t scalar(const Operand& operand) const {
    const auto* named = std::get_if<ScalarRegister>(&operand);
    return named != nullptr ? scalars[named->id] : static_cast<int32_t>(std::get<int64_t>(operand));
  }
  void set_scalar(const Operand& result, int32_t value) { scalars[std::get<ScalarRegister>(result).id] = value; }

  // A scalar or literal becomes a tile of `dtype`, which lasts for three more calls.
  const Tile& value(const Operand& operand, DType dtype);
  [[nodiscard]] bool holds(TileRegister tile) const { return tiles_[tile.id].size() > 0; }

  // Recently freed storage is used first, as it is still in the host's cache.
  Tile allocate(const Type& type);
  void release(Tile tile);
  void write(const Operand& result, Tile tile);
  // Frees the tiles that the instruction at `position` was the last to read.
  void retire(int position);

 private:
  const Stage* stage_ = nullptr;
  std::span<const Lifetime> lifetimes_;
  std::vector<Tile> tiles_;
  std::vector<Tile> free_;
  std::array<Tile, 4> literals_;
  size_t next_literal_ = 0;
};

// The line that a `print` instruction shows. `is_computed` is by scalar register.
std::string format_print(const Instruction& instruction, Registers& registers, const std::vector<bool>& is_computed);

}  // namespace tpusim::sim
