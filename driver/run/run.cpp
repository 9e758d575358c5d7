#include "driver/run/run.hpp"

#include <algorithm>
#include <new>

#include "driver/run/capacity.hpp"
#include "driver/run/inputs.hpp"
#include "driver/tensors/supplied.hpp"
#include "isa/analysis/footprint.hpp"
#include "sim/checker/nan_output.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

// Asked for one tensor at a time, the system would promise more memory than it has, and later kill the process.
void check_host_memory(const Program& program, bool verifies) {
  int64_t needed = 0;
  for (const HbmTensor& tensor : program.tensors) {
    needed += tensor.type.bytes();
    if (verifies && tensor.is_output()) needed += element_count(tensor.type.shape) * int64_t{sizeof(double)};
  }
  void* const all_at_once = ::operator new(needed, std::nothrow);
  if (all_at_once == nullptr) {
    refuse(
        "the tensors of {} need {} of memory, more than this computer can give; add --timing-only, which gives the "
        "same cycles and bytes without them",
        program.name, format_bytes(needed));
  }
  ::operator delete(all_at_once);
}

// Takes the inputs out of HBM, but for those that `originals` kept because the run changed them.
Tensors take_inputs(const Program& program, Tensors& hbm, Tensors originals) {
  for (const HbmTensor& tensor : program.tensors) {
    if (tensor.role == Role::input) originals.insert(hbm.extract(tensor.name));
  }
  return originals;
}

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

Verification verify_run(const CompiledJob& compiled, const Tensors& inputs, const Tensors& outputs,
                        const traces::WriterListener& writers) {
  Verification verification = verify(outputs, expected_outputs(compiled, inputs), compiled.job.tolerance.value_or(0));
  verification.reference = compiled.job.reference;
  const std::vector<HbmTensor>& tensors = compiled.program.tensors;
  for (Mismatch& mismatch : verification.worst) {
    const auto tensor = std::ranges::find(tensors, mismatch.output, &HbmTensor::name) - tensors.begin();
    mismatch.writer = writers.writer_of(static_cast<int>(tensor), mismatch.index);
  }
  return verification;
}

}  // namespace

Result run(const CompiledJob& compiled, const RunOptions& options) {
  const Program& program = compiled.program;
  const bool timing_only = options.simulation.timing_only;
  const bool verifies =
      options.verify && !timing_only && !(compiled.job.reference.empty() && compiled.job.expected.empty());
  if (options.suggest_tiling) {
    check_job_capacity(compiled);
  } else {
    check_capacity(program, compiled.chip(), vmem_limit_bytes(compiled.job));
  }
  if (!timing_only) check_host_memory(program, verifies);

  Tensors hbm = load_inputs(compiled, options.simulation);
  Tensors originals;
  for (const HbmTensor& tensor : program.tensors) {
    if (verifies && tensor.role == Role::in_out) originals[tensor.name] = hbm.at(tensor.name);
  }

  traces::CounterListener counters(program);
  traces::WriterListener writers(program);
  std::vector<sim::Listener*> listeners = options.listeners;
  listeners.push_back(&counters);
  if (verifies) listeners.push_back(&writers);

  for (const Warning& warning : compiled.warnings) {
    for (sim::Listener* listener : listeners) listener->warned(warning);
  }
  Result result{.cycles = sim::simulate(program, compiled.chip(), hbm, options.simulation, listeners),
                .timing_only = timing_only,
                .counters = counters.take()};
  const bool seeks_nan = options.simulation.check && !timing_only && !verifies;
  const std::optional<Warning> nan = seeks_nan ? sim::find_nan_output(program, hbm) : std::nullopt;
  for (const HbmTensor& tensor : program.tensors) {
    if (tensor.is_output() && !timing_only) result.outputs.insert(hbm.extract(tensor.name));
  }
  if (verifies) {
    const Tensors inputs = take_inputs(program, hbm, std::move(originals));
    hbm.clear();
    result.verification = verify_run(compiled, inputs, result.outputs, writers);
  }
  const auto warn = [&](const Warning& warning) {
    result.counters.warnings.push_back(warning);
    for (sim::Listener* listener : options.listeners) listener->warned(warning);
  };
  if (nan) warn(*nan);
  for (const auto& [key, reason] : compiled.ignored_keys) {
    warn({WarningKind::ignored_key, fmt::format("{} has no effect: {}", key, reason)});
  }
  if (result.verification && result.verification->compared == 0) {
    result.verification.reset();
    warn({WarningKind::not_verified,
          "nothing was verified: no output is defined, as with an empty batch or NaN inputs"});
  }
  return result;
}

}  // namespace tpusim::driver
