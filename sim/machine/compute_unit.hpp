// A unit that computes tiles from tiles: the matrix units, the vector unit, its transcendental pipe or the cross-lane
// units. They differ in their timing rules, which are in sim/timing.
#pragma once

#include <vector>

#include "sim/machine/interfaces.hpp"
#include "sim/timing/rules.hpp"

namespace tpusim::sim {

class ComputeUnit : public sc_core::sc_module, public TileUnit {
 public:
  ComputeUnit(const sc_core::sc_module_name& name, Rules rules) : sc_module(name), rules_(rules) {}

  void schedule(Schedule& schedule, const Instruction& instruction) const override { rules_(schedule, instruction); }
  void execute(const Launch& launch, const Instruction& instruction, Registers& registers) override;

 private:
  Rules rules_;
  std::vector<const Tile*> values_;
  std::vector<int64_t> integers_;
};

}  // namespace tpusim::sim
