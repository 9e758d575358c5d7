// Where a job's input or expected output comes from.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "isa/values/fill.hpp"
#include "isa/values/tensor.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

// A file of one tensor, an array in a .npz or .safetensors file, or a list or column in a text file.
struct TensorPath {
  std::filesystem::path file;
  std::string array;  // "" for the one named like the tensor, or the file's only one
};

// An inline list, one number or a range. With nothing set, it asks for an optional input to be generated.
struct InlineTensor {
  std::optional<Shape> shape;  // of a list
  std::optional<Fill> fill;
};

// A tensor in memory is converted like one from a file. It has no path, so a report's `job` leaves it out.
using TensorSource = std::variant<InlineTensor, TensorPath, std::shared_ptr<const Tensor>>;

// Paths start at `folder`.
TensorSource read_tensor_source(const Json& value, const std::filesystem::path& folder, const std::string& what);
// Null for a tensor in memory.
Json to_json(const TensorSource& source);

}  // namespace tpusim::driver
