#include "driver/run/guessed_types.hpp"

#include <fmt/core.h>

#include <variant>

#include "driver/tensors/tensor_file.hpp"

namespace tpusim::driver {

std::vector<Warning> guessed_types(const CompiledJob& compiled) {
  std::vector<Warning> warnings;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    const auto supplied = compiled.job.inputs.find(tensor.name);
    if (!tensor.is_input() || supplied == compiled.job.inputs.end()) continue;
    const auto* path = std::get_if<TensorPath>(&supplied->second);
    if (path == nullptr || !has_unknown_type(*path, tensor.name, tensor.type.dtype)) continue;
    warnings.push_back({WarningKind::guessed_type,
                        fmt::format("the file of inputs.{} holds one-byte elements without naming their type, so they "
                                    "were read as float8_e4m3fn; if they are another type, save them as float32",
                                    tensor.name)});
  }
  return warnings;
}

}  // namespace tpusim::driver
