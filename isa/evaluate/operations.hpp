// The parts of `evaluate`, one group for each file of this folder. They trust the types that `validate` has checked.
#pragma once

#include <cstdint>
#include <span>

#include "isa/values/tile.hpp"

namespace tpusim {

// Makes each word exact in the tile's element type.
void round_to_type(Tile& tile);

void broadcast(const Tile& source, Tile& result);
void reshape(const Tile& source, Tile& result);
void slice(const Tile& source, std::span<const int64_t> starts_and_steps, Tile& result);
void concatenate(std::span<const Tile* const> parts, int64_t axis, Tile& result);
void bitcast(const Tile& source, Tile& result);
void transpose(const Tile& source, std::span<const int64_t> axes, Tile& result);
void roll(const Tile& source, int64_t axis, int64_t shift, Tile& result);
// `integers` are the axis, the shift, the stride and the stride's axis.
void roll_strided(const Tile& source, std::span<const int64_t> integers, Tile& result);
void gather(const Tile& source, int64_t axis, const Tile& indices, Tile& result);
void iota(int64_t axis, Tile& result);

void convert(const Tile& source, Tile& result);
void unary(Opcode opcode, const Tile& source, Tile& result);

void binary(Opcode opcode, const Tile& a, const Tile& b, Tile& result);
void select(const Tile& mask, const Tile& chosen, const Tile& otherwise, Tile& result);

void reduce_sum(const Tile& source, int64_t axis, Tile& result);
void reduce_max(const Tile& source, int64_t axis, Tile& result);
void reduce_min(const Tile& source, int64_t axis, Tile& result);
void argmax(const Tile& source, int64_t axis, Tile& result);
void argmin(const Tile& source, int64_t axis, Tile& result);

void pack(std::span<const Tile* const> parts, Tile& result);
void unpack(const Tile& source, int64_t width, int64_t position, Tile& result);
void random_bits(std::span<const int64_t> seeds, Tile& result);
void convert_stochastic(const Tile& source, const Tile& random, Tile& result);

void product(const Tile& a, const Tile& b, bool b_is_transposed, int64_t passes, Tile& result);

}  // namespace tpusim
