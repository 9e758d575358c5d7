// The job that times one kernel of a step: the library's, or the user's own in its place.
#pragma once

#include <vector>

#include "driver/job/job_files.hpp"
#include "studies/transformer/model_job.hpp"
#include "studies/transformer/step/block.hpp"

namespace tpusim::transformer {

// Refuses an own kernel whose tensors differ from the library's, or that lacks a parameter which the call needs.
driver::Job kernel_job(const ModelJob& step, const KernelCall& call);

// The own kernels that the step runs, and what they import.
std::vector<driver::JobFile> own_kernel_files(const ModelJob& step);

}  // namespace tpusim::transformer
