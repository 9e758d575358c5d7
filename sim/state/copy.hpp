// What a DMA instruction moves, with its run-time indices filled in.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sim/state/place.hpp"

namespace tpusim::sim {

struct Copy {
  Place source;
  Place destination;
  bool is_block = false;
  // Set if the copy overhangs its tensor. Both places are then cut down to what lies inside.
  std::optional<Place> uncut_destination;
  int semaphore = 0;
  int64_t signalled_bytes = 0;
  int instruction = 0;
};

// All that the timing needs of a DMA that reads HBM into VMEM.
struct Fetch {
  int tensor = 0;
  int64_t bytes = 0;
  int64_t pieces = 0;  // as count_pieces() has them
  int64_t signalled_bytes = 0;
};

// A semaphore of some core.
struct Counter {
  int core = 0;
  int semaphore = 0;
  Place place;
};

// The copy's destination is in the memory of the core that `received` belongs to.
struct RemoteCopy {
  Copy copy;
  Counter sent;
  Counter received;
};

// Fills in all but the semaphore. Faults if a side is out of bounds, or the two differ in size.
Copy locate_copy(const Program& program, const Stage& stage, int instruction, std::span<const int32_t> scalars);

}  // namespace tpusim::sim
