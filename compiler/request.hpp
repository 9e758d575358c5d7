// What the compiler is asked for, and what it gives back.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/chip.hpp"
#include "isa/program.hpp"
#include "isa/settings.hpp"

namespace tpusim::compiler {

struct SourceFile {
  std::string name;  // as messages show it
  std::string text;
};

// Finds the file that `import module` names in the file `importer`.
using ImportResolver = std::function<std::optional<SourceFile>(const std::string& module, const std::string& importer)>;

// What a job says about one input. With nothing set, it asks for an optional input to be generated.
struct SuppliedInput {
  std::optional<Shape> shape;  // of a file or an inline list; it sets the kernel's dimensions
  std::optional<DType> dtype;  // of a file
  std::optional<Fill> fill;    // an integer table's values, or one number or range for all of it
};

// For each of a tensor's first axes, the axes of the mesh that it is split over.
using Partition = std::vector<std::vector<std::string>>;
// This name stands for all the axes of a mesh.
constexpr std::string_view all_chips = "chips";

struct Request {
  SourceFile source;
  ImportResolver resolve_import;
  Chip chip;
  Settings shape;
  Settings params;
  Settings tiling;
  std::map<std::string, SuppliedInput> inputs;
  Mesh mesh;
  std::map<std::string, Partition> split;  // by tensor; it replaces what the kernel's signature says
  uint64_t seed = 0;
  bool use_example_shape = false;  // for dimensions that nothing else gives
  std::function<void(std::string_view pass, const std::string& ir)> dump_ir;
};

// One dimension, parameter or tiling key, as the kernel declares it and the request resolves it.
struct Option {
  std::string name;
  Setting value;
  std::vector<Setting> choices;  // a parameter's legal values, or a tiling's candidates
  std::string stage;             // the one stage that a tiling key affects, or ""
  std::string help;              // the comment on its line
  bool overrides_job = false;    // an input's shape gave this dimension another size than the job did
};

struct Signature {
  std::string name;
  std::string summary;  // its docstring
  std::vector<Option> shape;
  std::vector<Option> params;
  std::vector<Option> tiling;
  std::map<std::string, std::string> aliases;  // other names for tiling keys
  std::vector<Settings> shortlist;             // a few tilings, for when a sweep would take too long
  std::vector<std::string> optional_inputs;
};

// A tiling as one library's own kernel is given it.
struct UpstreamCall {
  std::string library;
  std::string text;
  // The argument that may follow the text to raise the VMEM limit. It is "" if the kernel raises the limit itself.
  std::optional<std::string> vmem_keyword;
};

struct Compiled {
  Signature signature;
  Program program;
  std::vector<SourceFile> sources;             // the kernel's file and its imports
  std::string reference;                       // the host reference that it names, or ""
  std::vector<UpstreamCall> upstream_calls;    // at most one for each library
  std::vector<std::string> upstream_refusals;  // why upstream would refuse it
  Settings clamped_tiling;                     // the keys that exceed their dimension, and the size that each runs at
  std::vector<Warning> warnings;
};

}  // namespace tpusim::compiler
