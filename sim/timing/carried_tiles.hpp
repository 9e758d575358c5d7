// Tiles that pass from one region to another, and where they are kept on the way.
#pragma once

#include <span>
#include <vector>

#include "isa/analysis/regions.hpp"
#include "isa/chip.hpp"

namespace tpusim::sim {

enum class Home : uint8_t {
  none,        // the tile stays within one region
  registers,   // the smallest tiles, up to half the register file
  spill,       // stored where it is made, and loaded where it is used
  its_buffer,  // it was loaded, so it is loaded again
};

struct CarriedTiles {
  std::vector<Home> homes;             // by tile register
  std::vector<int64_t> held_vregs;     // by region: the registers that they take
  std::vector<int64_t> spilled_vregs;  // by region
};

CarriedTiles find_carried_tiles(const Stage& stage, std::span<const Region> regions, const Chip& chip);

}  // namespace tpusim::sim
