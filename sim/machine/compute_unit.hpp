// A unit that computes tiles from tiles: the matrix units, the vector unit, its transcendental pipe or the cross-lane
// units. It computes values only; sim/timing/units has the datasheet of each.
#pragma once

#include <vector>

#include "sim/machine/interfaces.hpp"

namespace tpusim::sim {

class ComputeUnit : public sc_core::sc_module, public TileUnit {
 public:
  explicit ComputeUnit(const sc_core::sc_module_name& name) : sc_module(name) {}

  void execute(const Launch& launch, const Instruction& instruction, Registers& registers) override;

 private:
  std::vector<const Tile*> values_;
  std::vector<int64_t> integers_;
};

}  // namespace tpusim::sim
