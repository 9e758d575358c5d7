// How much of each memory a program takes on a chip.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "isa/chip.hpp"
#include "isa/program.hpp"

namespace tpusim {

struct Allocation {
  std::string name;
  Type type;
  int copies = 1;
  int64_t address = 0;
  int64_t bytes = 0;  // padding and every copy included
};

// Of one stage, on each of its cores.
struct Footprint {
  std::vector<Allocation> vmem;
  std::vector<Allocation> smem;
  int64_t declared_bytes = 0;
  int64_t spill_bytes = 0;
  int64_t reserved_bytes = 0;
  int64_t smem_bytes = 0;
  Type largest_spill;
  SourceLine largest_spill_source;

  [[nodiscard]] int64_t vmem_bytes() const { return declared_bytes + spill_bytes + reserved_bytes; }
};

// The footprint without spills, which only the schedule can tell: see sim/timing/schedule.hpp.
Footprint lay_out_buffers(const Stage& stage, const Chip& chip);

// Throws ErrorKind::does_not_fit, listing what takes the space, if HBM, SMEM or the VMEM limit is too small.
// Refuses a program that needs more cores than the chip has, or a product in a type that it lacks.
void check_capacity(const Program& program, std::span<const Footprint> footprints, const Chip& chip,
                    int64_t vmem_limit_bytes);

}  // namespace tpusim
