#include "isa/mesh.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace tpusim {

int chip_count(const Mesh& mesh) { return chip_stride(mesh, -1); }

int chip_stride(const Mesh& mesh, int axis) {
  int stride = 1;
  for (const MeshAxis& later : std::span(mesh).subspan(axis + 1)) stride *= later.size;
  return stride;
}

int position_along(const Mesh& mesh, int axis, int chip) { return chip / chip_stride(mesh, axis) % mesh[axis].size; }

std::string to_string(const Mesh& mesh) {
  std::vector<std::string> axes;
  for (const MeshAxis& axis : mesh) axes.push_back(fmt::format("{}: {}", axis.name, axis.size));
  return join(axes);
}

int64_t parts_along(std::span<const Split> splits, int axis) {
  int64_t parts = 1;
  for (const Split& split : splits) parts *= split.axis == axis ? split.parts : 1;
  return parts;
}

}  // namespace tpusim
