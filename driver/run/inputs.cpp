#include "driver/run/inputs.hpp"

#include "driver/tensors/supplied.hpp"
#include "support/within.hpp"

namespace tpusim::driver {

Tensors load_inputs(const CompiledJob& compiled, const sim::Options& options, const Progress& progress) {
  const Job& job = compiled.job;
  Tensors hbm;
  Phase phase(progress, "Making the inputs", std::ssize(compiled.program.tensors),
              options.timing_only ? "" : "--timing-only needs none");
  for (int index = 0; index < std::ssize(compiled.program.tensors); ++index, phase.advance()) {
    const HbmTensor& tensor = compiled.program.tensors[index];
    if (!tensor.is_input() && tensor.role != Role::constant) continue;
    if (!sim::needs_values(compiled.program, index, options)) continue;
    const auto supplied = job.inputs.find(tensor.name);
    hbm[tensor.name] = within(fmt::format("{}: inputs.{}", job.name, tensor.name), [&] {
      return tensor.is_input() && supplied != job.inputs.end()
                 ? load_tensor(supplied->second, tensor, tensor.type.dtype, job.seed)
                 : generate(tensor.fill, tensor.type, job.seed, tensor.name);
    });
  }
  return hbm;
}

}  // namespace tpusim::driver
