// What an unchecked load finds outside its buffer. The kernel must discard it, so it has a mark of its own, as fresh
// memory has: a NaN with a payload that survives arithmetic, or a fixed pattern in integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "isa/values/tile.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {

// The part of a place that lies inside its buffer, if any does.
std::optional<Place> part_inside(const Place& place);
// As load_tile(), with the mark in each element that lies outside.
void load_with_strays(const Place& place, const std::byte* buffer, DType stored, Tile& tile);
// The index of the first marked element, or -1. Only bf16 and the types of 32 bits have room for the mark.
int64_t find_stray(DType dtype, const std::byte* stored, int64_t count);

}  // namespace tpusim::sim
