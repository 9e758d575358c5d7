// Which instructions of each region the simulator has to carry out. Their time is the region's, whether it does or not.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/analysis/known_values.hpp"
#include "isa/analysis/regions.hpp"
#include "isa/program.hpp"

namespace tpusim::sim {

struct Work {
  enum class Kind : uint8_t {
    run,
    check_access,    // a load or store whose values are not needed, but which may fault
    store_anywhere,  // a store to a place that is not known
  };
  int position = 0;  // in the code
  Kind kind = Kind::run;
};

// By region, and in order.
std::vector<std::vector<Work>> list_work(const Stage& stage, std::span<const Region> regions,
                                         const KnownValues::OfStage& known);

// Of a load or store.
inline const View& view_of_access(const Instruction& instruction) {
  return std::get<View>(instruction.operands[has_result(instruction.opcode) ? 1 : 0]);
}

}  // namespace tpusim::sim
