// A slice of a pod, by its Cloud TPU name, and the shape of its links.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/chip.hpp"
#include "sim/interconnect/topology.hpp"

namespace tpusim::driver {

struct Slice {
  std::string name;        // "v4-8"
  std::string generation;  // the shipped chip's name
  int64_t packages = 0;
  int chips_per_package = 1;  // 2 where each core is a device of its own
  int64_t ring_length = 0;    // an axis this long wraps around; 0 if all do in slices of whole 4x4x4 cubes

  [[nodiscard]] int64_t chips() const { return packages * chips_per_package; }
};

// Refuses an unknown name, with the sizes that its generation comes in.
Slice read_slice(std::string_view name);
// The slices of a generation whose size is a power of two, the smallest first.
std::vector<Slice> usual_slices(const std::string& generation);

// The slice's links. The chips of one package come last, as an axis of their own.
std::vector<sim::Axis> topology_of(const Slice& slice, const Chip& chip);

}  // namespace tpusim::driver
