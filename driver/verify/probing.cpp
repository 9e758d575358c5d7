#include "driver/verify/probing.hpp"

#include <algorithm>

#include "driver/verify/expectations.hpp"
#include "kernels/reference/reference.hpp"
#include "sim/simulate.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

using reference::Freedom;

Freedom freedom_of(const Job& job, const HbmTensor& tensor) {
  const DType dtype = tensor.type.dtype;
  const bool is_table = !is_float(dtype) && bit_size(dtype) == word_bits;
  if (!tensor.is_input() || is_table) return Freedom::none;
  if (const auto supplied = job.inputs.find(tensor.name); supplied != job.inputs.end()) {
    const auto* given = std::get_if<InlineTensor>(&supplied->second);
    if (given == nullptr || given->fill) return Freedom::none;
  }
  const Fill& fill = tensor.fill;
  if (fill.kind == Fill::Kind::normal) return fill.high > 0 ? Freedom::full : Freedom::none;
  if (fill.kind != Fill::Kind::uniform || fill.low == fill.high) return Freedom::none;
  const bool spans_its_type =
      !is_float(dtype) && fill.high == static_cast<double>(range_of(dtype).highest) && fill.low <= -fill.high;
  return spans_its_type ? Freedom::full : Freedom::bounded;
}

}  // namespace

bool takes_probes(const CompiledJob& compiled) {
  const Job& job = compiled.job;
  if (job.reference.empty() || !job.expected.empty() || job.tolerance) return false;
  const auto is_generated = [&](const HbmTensor& tensor) { return freedom_of(job, tensor) != Freedom::none; };
  return within(job.name, [&] { return reference::find(job.reference).probing.apply != nullptr; }) &&
         std::ranges::any_of(compiled.program.tensors, is_generated);
}

bool would_probes_change_timing(const CompiledJob& compiled) {
  const Program& program = compiled.program;
  for (int index = 0; index < std::ssize(program.tensors); ++index) {
    if (freedom_of(compiled.job, program.tensors[index]) == Freedom::none) continue;
    if (sim::needs_values(program, index, {.timing_only = true})) return true;
  }
  return false;
}

bool apply_probes(const CompiledJob& compiled, Tensors& inputs) {
  if (!takes_probes(compiled)) return false;
  const Job& job = compiled.job;
  std::map<std::string, Freedom, std::less<>> freedoms;
  for (const HbmTensor& tensor : compiled.program.tensors) freedoms[tensor.name] = freedom_of(job, tensor);
  const reference::Options options;
  const reference::Arguments arguments(job.reference, inputs, reference_settings(job), options);
  reference::Probe probe(arguments, inputs, std::move(freedoms), job.seed);
  within(job.name, [&] { reference::find(job.reference).probing.apply(probe); });
  return probe.has_changed_inputs();
}

}  // namespace tpusim::driver
