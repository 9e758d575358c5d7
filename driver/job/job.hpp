// What to run: a kernel, its shape, parameters and tiling, its inputs, and a chip. docs/jobs.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/job/chips.hpp"
#include "driver/job/meshes.hpp"
#include "driver/job/settings.hpp"
#include "driver/tensors/tensor_source.hpp"
#include "isa/settings.hpp"

namespace tpusim::driver {

struct Job {
  std::string name;              // as messages show it
  std::filesystem::path folder;  // where its paths start

  std::string kernel;                      // a library name, or the absolute path of a .tile, .tasm or .tbin file
  std::optional<std::string> kernel_text;  // stands in for that file's contents
  ChipDescription chip;
  Settings shape;
  Settings params;
  Settings tiling;
  std::vector<std::string> tiling_overrides;  // keys that set_key() gave, in order; each outranks its aliases
  bool use_example_shape = false;             // for dimensions that nothing else gives
  std::map<std::string, TensorSource> inputs;
  MeshKeys chips;
  uint64_t seed = 0;
  std::optional<double> vmem_limit_mib;  // the chip's scoped limit if absent; "max" is infinity

  std::map<std::string, TensorSource> expected;
  std::string reference;
  std::optional<double> tolerance;

  std::shared_ptr<const Json> sweep;  // as written; null if absent
  bool tune = false;
};

// Whether a command's argument is a job or report file, and not a kernel.
bool names_json_file(const std::string& argument);
bool is_report(const Json& document);

// A job file, "-" for standard input, or a kernel by name or file, which then runs at its example shape.
Job load_job(const std::string& argument);
Job example_job(const std::string& kernel);
// A saved report stands for the job in it.
Job read_job(const Json& document, const std::filesystem::path& folder = ".", const std::string& name = "the job");

// Replaces the value of a dotted key: "chip", "chip.mxu.count", "tiling.block_q". Paths start at the job's folder.
void set_key(Job& job, std::string_view key, const Json& value);
// Applies each KEY=VALUE of --set. Paths start at the working directory.
void apply_assignments(Job& job, const std::vector<std::string>& assignments);

int64_t vmem_limit_bytes(const Job& job);

// With absolute paths, so that read_job() gives the same job from any folder.
Json to_json(const Job& job);

}  // namespace tpusim::driver
