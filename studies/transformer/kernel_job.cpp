#include "studies/transformer/kernel_job.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "studies/transformer/capacity.hpp"
#include "studies/transformer/step/step.hpp"
#include "support/lookup.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

// "a: bf16[8, 512]", for each input and output.
std::set<std::string> tensors_of(const driver::CompiledJob& compiled) {
  std::set<std::string> tensors;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    if (tensor.is_input() || tensor.is_output()) tensors.insert(tensor.name + ": " + to_string(tensor.type));
  }
  return tensors;
}

driver::Job in_place_of(const driver::Job& library, const std::string& kernel) {
  const driver::CompiledJob original = driver::compile_job(library);
  const compiler::Signature declared =
      driver::describe_job({.name = kernel, .kernel = kernel, .chip = library.chip, .shape = library.shape});
  driver::Job job = library;
  job.kernel = kernel;
  for (const auto& [key, value] : library.params) {
    if (index_named(declared.params, key)) continue;
    job.params.erase(key);
    if (value != Setting(false))
      refuse("the step sets the parameter {} to {}, which this kernel lacks; declare it as the library's does", key,
             driver::to_string(value));
  }
  const std::set<std::string> wanted = tensors_of(original);
  if (const std::set<std::string> found = tensors_of(driver::compile_job(job)); found != wanted) {
    refuse("its tensors are {}, but must be the library's: {}", join(std::vector(found.begin(), found.end())),
           join(std::vector(wanted.begin(), wanted.end())));
  }
  return job;
}

}  // namespace

driver::Job kernel_job(const ModelJob& step, const KernelCall& call) {
  driver::Job job{.name = call.kernel,
                  .kernel = call.kernel,
                  .chip = step.chip,
                  .shape = call.shape,
                  .params = call.params,
                  .vmem_limit_mib = std::numeric_limits<double>::infinity()};
  if (call.has_bias) job.inputs["bias"] = driver::InlineTensor();
  if (!call.group_sizes.empty()) {
    job.inputs["group_sizes"] = driver::InlineTensor{Shape{std::ssize(call.group_sizes)},
                                                     Fill{.kind = Fill::Kind::values, .values = call.group_sizes}};
  }
  if (step.own_kernels.contains(call.kernel))
    job = within("kernels." + call.kernel, [&] { return in_place_of(job, step.own_kernels.at(call.kernel)); });
  if (step.tilings.contains(call.kernel)) job.tiling = step.tilings.at(call.kernel);
  return job;
}

std::vector<driver::JobFile> own_kernel_files(const ModelJob& step) {
  std::vector<driver::JobFile> files;
  std::set<std::string> seen;
  for (const KernelCall& call : calls_of(step_of(step, chunked_layouts(step).front()))) {
    if (step.own_kernels.contains(call.kernel) && seen.insert(call.kernel).second)
      std::ranges::move(files_of(driver::compile_job(kernel_job(step, call))), std::back_inserter(files));
  }
  return files;
}

}  // namespace tpusim::transformer
