// Moves the elements of a place out of a buffer and into it. The buffer's own elements are of type `stored`.
// Where the view's type has another width, neighbouring rows of the narrower type share an element of the wider.
#pragma once

#include <cstddef>

#include "isa/values/tile.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {

// `dense` is an array of the view's type, with the place's shape.
void gather(const Place& place, const std::byte* buffer, DType stored, std::byte* dense);
void scatter(const Place& place, const std::byte* dense, std::byte* buffer, DType stored);

void load_tile(const Place& place, const std::byte* buffer, DType stored, Tile& tile);
void store_tile(const Place& place, const Tile& tile, std::byte* buffer, DType stored);

}  // namespace tpusim::sim
