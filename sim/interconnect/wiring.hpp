// Where the chips of a mesh lie in a slice, and so which links a message between two of them takes.
//
// Each axis of the mesh gets a whole axis of the slice if one has its length, and otherwise a block of it, round which
// its chips form a ring. The last axis of the mesh gets the closest chips.
#pragma once

#include <span>
#include <vector>

#include "isa/mesh.hpp"
#include "sim/interconnect/topology.hpp"

namespace tpusim::sim {

// One link of a route. Chips outside the mesh, which only pass messages on, are numbered after those in it.
struct Hop {
  int from = 0;
  int to = 0;
  Axis axis;
};

class Wiring {
 public:
  using Coordinates = std::vector<int>;  // by axis of the slice

  // The slice has at least as many chips as the mesh.
  Wiring(std::vector<Axis> slice, const Mesh& mesh);

  [[nodiscard]] const Coordinates& coordinates_of(int chip) const { return chips_[chip]; }
  // The links that a collective along this axis of the mesh runs on.
  [[nodiscard]] const std::vector<Axis>& links_along(int mesh_axis) const { return links_[mesh_axis]; }
  // One axis after another, each the shorter way round. It is empty from a chip to itself.
  std::vector<Hop> route(int from, int to);

 private:
  int number_of(const Coordinates& place);

  std::vector<Axis> slice_;
  std::vector<Coordinates> chips_;
  std::vector<std::vector<Axis>> links_;
};

}  // namespace tpusim::sim
