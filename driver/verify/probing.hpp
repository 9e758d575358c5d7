// Lets a job's reference change the generated inputs into ones that exercise all that it computes.
#pragma once

#include "driver/job/compiled_job.hpp"

namespace tpusim::driver {

// A job with `expected` files or a `tolerance` of its own keeps the plain random inputs that those were made for.
bool takes_probes(const CompiledJob& compiled);

// Whether the kernel's control flow depends on an input that a probe may change.
bool would_probes_change_timing(const CompiledJob& compiled);

// Returns whether any input changed.
bool apply_probes(const CompiledJob& compiled, Tensors& inputs);

}  // namespace tpusim::driver
