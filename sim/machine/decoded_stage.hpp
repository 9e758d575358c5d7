// A stage's code in the form that the scalar core runs: only the work that the simulator has to do, with its operands
// looked up once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/machine/work_list.hpp"
#include "sim/state/copy.hpp"
#include "sim/state/locator.hpp"

namespace tpusim::sim {

struct Launch;

// Scalars are named by their indices in Registers::scalars, where each literal has a place too.
struct Decoded {
  Opcode opcode = Opcode::s_move;
  Work::Kind kind = Work::Kind::run;
  int position = 0;              // in the code
  int guard = 0;                 // a literal 1 if it has none
  int views = -1;                // into `accesses`, `fetches` or `waits`; -1 if its views are not decoded
  std::array<int, 4> scalars{};  // by operand
};

struct DecodedRegion {
  Region span;
  std::vector<Decoded> work;
  Decoded last;    // its last instruction. A branch or a semaphore's acts when the region has ended.
  int target = 0;  // the region that a branch leads to
};

// A DMA from HBM to VMEM, whose values are not needed.
struct DecodedFetch {
  Fetch fetch;
  Locator source;
  Locator destination;
  Locator semaphore;
};

struct DecodedWait {
  int64_t bytes = 0;
  Locator semaphore;
};

struct DecodedStage {
  std::vector<DecodedRegion> regions;
  std::vector<int32_t> literals;
  std::vector<Locator> accesses;  // scalar loads, and accesses to VMEM that are only checked
  std::vector<DecodedFetch> fetches;
  std::vector<DecodedWait> waits;
};

// It reads those members of the launch that come before its result.
DecodedStage decode_stage(const Launch& launch);
// Whether a DMA has to move data, and not just take time.
bool carries_values(const Launch& launch, const Instruction& dma);

}  // namespace tpusim::sim
