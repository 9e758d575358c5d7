#include "driver/job/meshes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/validate/validate.hpp"
#include "support/lookup.hpp"

namespace tpusim::driver {
namespace {

std::vector<std::string> read_axis_names(const Json& value, const std::string& what) {
  std::vector<std::string> names;
  for (const Json& name : value.is_array() ? value : Json::array({value})) {
    if (name.is_null() || name == "None") continue;
    if (!name.is_string()) {
      refuse(
          R"({} holds {}; give for each axis of the tensor null, or the axes of the mesh to split it over, as in [null, "x"])",
          what, excerpt(name));
    }
    names.push_back(name);
  }
  return names;
}

// Takes `null,x`, and a PartitionSpec as Python prints it: `P(None, ('x', 'y'))`.
Json read_typed_partition(std::string text, const std::string& what) {
  const size_t opening = text.find('(');
  const std::string head = text.substr(0, opening);
  if (opening == std::string::npos || !(head.empty() || head == "P" || head == "PartitionSpec"))
    return split_list(text);
  text.erase(0, opening);
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  std::ranges::replace(text, '\'', '"');
  for (size_t at = text.find("None"); at != std::string::npos; at = text.find("None", at)) text.replace(at, 4, "null");
  return parse_json(text, what);
}

const Slice* smallest_holding(const std::vector<Slice>& slices, int chips) {
  const auto found = std::ranges::find_if(slices, [&](const Slice& slice) { return slice.chips() >= chips; });
  return found == slices.end() ? nullptr : &*found;
}

}  // namespace

void set_mesh_axis(Mesh& mesh, const std::string& axis, const Json& size) {
  const std::optional<int> known = index_named(mesh, axis);
  if (size.is_null()) {
    if (known) mesh.erase(mesh.begin() + *known);
    return;
  }
  const int64_t chips = as_integer(size, "mesh." + axis);
  if (chips < 1 || chips > max_chips) refuse("mesh.{} is {}; give from 1 to {} chips", axis, chips, max_chips);
  (known ? mesh[*known] : mesh.emplace_back(MeshAxis{axis})).size = static_cast<int>(chips);
  check_mesh(mesh);
}

Mesh read_mesh(const Json& value, const std::string& what) {
  Mesh mesh;
  if (value.is_null() || numeric(value)) {
    set_mesh_axis(mesh, std::string(compiler::all_chips), value);
    return mesh;
  }
  if (!value.is_object())
    refuse(R"({} is {}; give a number of chips, or named axes such as {{"x": 2, "y": 4}})", what, excerpt(value));
  for (const auto& [axis, size] : value.items()) set_mesh_axis(mesh, axis, size);
  return mesh;
}

compiler::Partition read_partition(const Json& value, const std::string& what) {
  const Json axes = value.is_string() ? read_typed_partition(value.get<std::string>(), what) : value;
  compiler::Partition partition;
  for (const Json& axis : axes.is_array() ? axes : Json::array({axes}))
    partition.push_back(read_axis_names(axis, what));
  return partition;
}

Mesh mesh_of(const MeshKeys& keys) {
  if (!keys.mesh.empty() || keys.slice.empty()) return keys.mesh;
  const int64_t chips = read_slice(keys.slice).chips();
  if (chips > max_chips) {
    refuse(R"(the slice {} has {} chips, and a kernel can be simulated on {}; take a part of it with "mesh")",
           keys.slice, chips, max_chips);
  }
  return {{std::string(compiler::all_chips), static_cast<int>(chips)}};
}

Slice slice_holding(const Mesh& mesh, const std::string& name, const ChipDescription& chip) {
  const int chips = chip_count(mesh);
  if (name.empty() && chip.shipped.empty())
    refuse(R"({} is a chip of your own, so name the "slice" whose shape to use, such as v5e-8)", chip.figures.name);
  const std::optional<Slice> named = name.empty() ? std::nullopt : std::optional(read_slice(name));
  const std::vector<Slice> usual = usual_slices(chip.shipped.empty() ? named.value().generation : chip.shipped);
  const Slice* const smallest = smallest_holding(usual, chips);
  if (smallest == nullptr) refuse("no slice of {} holds the mesh ({})", chip.figures.name, to_string(mesh));
  if (!named) return *smallest;
  if (named->generation != smallest->generation) {
    refuse("the slice {} is not made of {} chips; give a slice such as {}, which sets the chip too", name, chip.shipped,
           smallest->name);
  }
  if (named->chips() < chips) {
    refuse("the slice {} has {} chips, and cannot hold the mesh ({}), which has {}; use {} or a smaller mesh", name,
           named->chips(), to_string(mesh), chips, smallest->name);
  }
  return *named;
}

Json to_json(const Mesh& mesh) {
  Json axes = Json::object();
  for (const MeshAxis& axis : mesh) axes[axis.name] = axis.size;
  return axes;
}

void add_keys(Json& job, const MeshKeys& keys) {
  if (!keys.slice.empty()) job["slice"] = keys.slice;
  if (!keys.mesh.empty()) job["mesh"] = to_json(keys.mesh);
  for (const auto& [tensor, partition] : keys.split) {
    Json& axes = job["split"][tensor] = Json::array();
    for (const std::vector<std::string>& names : partition)
      axes.push_back(names.empty() ? Json() : (names.size() == 1 ? Json(names.front()) : Json(names)));
  }
}

}  // namespace tpusim::driver
