#include "driver/run/inputs.hpp"

#include "driver/tensors/supplied.hpp"
#include "support/within.hpp"

namespace tpusim::driver {

Tensor load_input(const CompiledJob& compiled, const HbmTensor& tensor) {
  const Job& job = compiled.job;
  const auto supplied = job.inputs.find(tensor.name);
  return within(fmt::format("{}: inputs.{}", job.name, tensor.name), [&] {
    return tensor.is_input() && supplied != job.inputs.end()
               ? load_tensor(supplied->second, tensor, tensor.type.dtype, job.seed)
               : generate(tensor.fill, tensor.type, job.seed, tensor.name);
  });
}

Tensors load_inputs(const CompiledJob& compiled, const sim::Options& options, const Progress& progress) {
  Tensors hbm;
  Phase phase(progress, "Making the inputs", std::ssize(compiled.program.tensors),
              options.timing_only ? "" : "--timing-only needs none");
  for (int index = 0; index < std::ssize(compiled.program.tensors); ++index, phase.advance()) {
    const HbmTensor& tensor = compiled.program.tensors[index];
    if (!tensor.is_input() && tensor.role != Role::constant) continue;
    if (!sim::needs_values(compiled.program, index, options)) continue;
    hbm[tensor.name] = load_input(compiled, tensor);
  }
  return hbm;
}

}  // namespace tpusim::driver
