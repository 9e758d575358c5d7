#include "driver/report/needed_bytes.hpp"

#include "driver/run/inputs.hpp"
#include "kernels/reference/needed_pages.hpp"
#include "support/error.hpp"

namespace tpusim::driver {

NeededBytes needed_bytes(const CompiledJob& compiled) {
  const Job& job = compiled.job;
  if (!reference::reads_paged_cache(job.reference)) return {};
  Settings settings = job.shape;
  settings.insert(job.params.begin(), job.params.end());
  try {
    Tensors inputs;
    for (const HbmTensor& tensor : compiled.program.tensors) {
      if (!tensor.is_input()) continue;
      inputs[tensor.name] = tensor.type.dtype == DType::i32 ? load_input(compiled, tensor) : Tensor{tensor.type};
    }
    return reference::bytes_in_needed_pages(job.reference, inputs, settings);
  } catch (const Error&) {
    // A kernel that does not suit its reference can still be timed. Verifying it says what is amiss.
    return {};
  }
}

}  // namespace tpusim::driver
