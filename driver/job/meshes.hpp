// A job's "slice", "mesh" and "split". docs/slices.md gives their format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/request.hpp"
#include "driver/job/chips.hpp"
#include "driver/job/slice.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

// As the job gives them. Each may be empty.
struct MeshKeys {
  std::string slice;
  Mesh mesh;
  std::map<std::string, compiler::Partition> split;
};

// `what` names the value for messages.
Mesh read_mesh(const Json& value, const std::string& what);
// Sets or, given null, removes one axis.
void set_mesh_axis(Mesh& mesh, const std::string& axis, const Json& size);
compiler::Partition read_partition(const Json& value, const std::string& what);

// The mesh that was given, or else one axis over the whole slice.
Mesh mesh_of(const MeshKeys& keys);
// The slice that was named, or else the smallest that holds the mesh. Refuses one that is too small, or of other chips.
Slice slice_holding(const Mesh& mesh, const std::string& name, const ChipDescription& chip);

Json to_json(const Mesh& mesh);
// Adds those that are not empty.
void add_keys(Json& job, const MeshKeys& keys);

}  // namespace tpusim::driver
