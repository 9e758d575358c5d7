// Moves tiles between registers and the bytes of a buffer, whose elements are of type `stored`.
#pragma once

#include <cstddef>

#include "isa/values/tile.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {

void load_tile(const Place& place, const std::byte* buffer, DType stored, Tile& tile);
void store_tile(const Place& place, const Tile& tile, std::byte* buffer, DType stored);

}  // namespace tpusim::sim
