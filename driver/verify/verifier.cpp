#include "driver/verify/verifier.hpp"

#include <algorithm>

#include "driver/tensors/supplied.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

reference::Outputs reference_outputs(const CompiledJob& compiled, const Tensors& inputs) {
  const Job& job = compiled.job;
  Settings settings = job.shape;
  settings.insert(job.params.begin(), job.params.end());
  reference::Outputs outputs = reference::compute(job.reference, inputs, settings);

  std::vector<std::string> names;
  for (const auto& [name, expected] : outputs) names.push_back(name);
  bool any_in_common = false;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    const auto expected = outputs.find(tensor.name);
    if (!tensor.is_output() || expected == outputs.end()) continue;
    any_in_common = true;
    if (expected->second.shape == tensor.type.shape) continue;
    refuse("the {} reference gives {} the shape {}, but the kernel's is {}", job.reference, tensor.name,
           to_string(expected->second.shape), to_string(tensor.type.shape));
  }
  if (!any_in_common)
    refuse("the {} reference computes {}; give the kernel's outputs those names", job.reference, join(names));
  return outputs;
}

reference::Outputs expected_outputs(const CompiledJob& compiled, const Tensors& inputs) {
  const Job& job = compiled.job;
  reference::Outputs outputs;
  if (!job.reference.empty()) outputs = within(job.name, [&] { return reference_outputs(compiled, inputs); });
  for (const HbmTensor& tensor : compiled.program.tensors) {
    const auto source = job.expected.find(tensor.name);
    if (source == job.expected.end()) continue;
    const Tensor stored = within(fmt::format("{}: expected.{}", job.name, tensor.name), [&] {
      return load_tensor(source->second, tensor, is_float(tensor.type.dtype) ? DType::f32 : DType::i32, job.seed);
    });
    outputs[tensor.name] = {tensor.type.shape, exact_values(stored, 0, stored.size())};
  }
  return outputs;
}

Writer named_writer(const Program& program, const traces::GridStep& step) {
  const Stage& stage = program.stages[step.stage];
  Writer writer{stage.name};
  for (size_t axis = 0; axis < std::min(step.indices.size(), stage.grid.size()); ++axis) {
    writer.step.emplace_back(stage.grid[axis].name, step.indices[axis]);
  }
  return writer;
}

}  // namespace

bool can_verify(const Job& job) { return !job.reference.empty() || !job.expected.empty(); }

Verifier::Verifier(const CompiledJob& compiled, const Tensors& hbm) : compiled_(compiled), writers_(compiled.program) {
  for (const HbmTensor& tensor : compiled.program.tensors) {
    if (tensor.role == Role::in_out) inputs_[tensor.name] = hbm.at(tensor.name);
  }
}

Verification Verifier::finish(Tensors hbm, const Tensors& outputs, const Progress& progress) {
  const Phase phase(progress, "Verifying", 0, "--no-verify skips this");
  const std::vector<HbmTensor>& tensors = compiled_.program.tensors;
  for (const HbmTensor& tensor : tensors) {
    if (tensor.role == Role::input) inputs_.insert(hbm.extract(tensor.name));
  }
  hbm.clear();

  const reference::Outputs expected = expected_outputs(compiled_, inputs_);
  Verification verification = verify(outputs, expected, compiled_.job.tolerance.value_or(0));
  verification.reference = compiled_.job.reference;
  for (const HbmTensor& tensor : tensors) {
    if (tensor.is_output() && !expected.contains(tensor.name)) verification.unverified.push_back(tensor.name);
  }
  for (Mismatch& mismatch : verification.worst) {
    const auto tensor = std::ranges::find(tensors, mismatch.output, &HbmTensor::name) - tensors.begin();
    if (const auto step = writers_.writer_of(static_cast<int>(tensor), mismatch.index))
      mismatch.writer = named_writer(compiled_.program, *step);
  }
  return verification;
}

}  // namespace tpusim::driver
