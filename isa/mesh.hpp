// The chips that run a program together, as a grid with named axes, and how a tensor is shared out among them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tpusim {

constexpr int max_chips = 256;

struct MeshAxis {
  std::string name;
  int size = 1;
  bool operator==(const MeshAxis&) const = default;
};

// Its chips are numbered in row-major order. Without any axis, it is one chip.
using Mesh = std::vector<MeshAxis>;

// One axis of a tensor is cut into equal parts, and a chip's position along one axis of the mesh picks its part.
struct Split {
  int axis = 0;
  int mesh_axis = 0;
  int parts = 1;  // the size of that mesh axis
  bool operator==(const Split&) const = default;
};

int chip_count(const Mesh& mesh);
// How far apart the numbers of two neighbours along the axis are.
int chip_stride(const Mesh& mesh, int axis);
int position_along(const Mesh& mesh, int axis, int chip);
// "x: 2, y: 4"
std::string to_string(const Mesh& mesh);

// How many parts a tensor's axis is cut into.
int64_t parts_along(std::span<const Split> splits, int axis);

}  // namespace tpusim
