// The physical shape of a slice, or of the part of it that a collective runs on: a grid or a torus.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tpusim::sim {

// One dimension of it. Neighbours have a link in each direction.
struct Axis {
  int length = 1;
  bool wraps = false;       // the last chip is the first one's neighbour
  double bytes_per_ns = 0;  // that one link sustains
  double hop_ns = 0;        // from a byte's leaving a chip to its reaching the next

  // The axis that `count` of its chips form if they lie `spacing` hops apart. As many such groups share each link.
  [[nodiscard]] Axis thinned(int count, int spacing) const {
    return {count, wraps && count * spacing == length, bytes_per_ns / spacing, hop_ns * spacing};
  }
};

constexpr int max_axes = 4;
constexpr int max_line_length = 32;  // of an axis that does not wrap

enum class Collective : uint8_t { all_gather, reduce_scatter, all_reduce, all_to_all };

inline std::string_view name(Collective collective) {
  constexpr std::array names{"all_gather", "reduce_scatter", "all_reduce", "all_to_all"};
  return names.at(static_cast<size_t>(collective));
}

}  // namespace tpusim::sim
