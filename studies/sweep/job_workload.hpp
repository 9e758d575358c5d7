// A kernel's job, as what a sweep varies.
#pragma once

#include "driver/job/job.hpp"
#include "studies/sweep/workload.hpp"

namespace tpusim::sweep {

// The job with each of a point's values set.
driver::Job job_at(driver::Job job, const Json& values);

// The job must outlive the result.
Workload job_workload(const driver::Job& job);

}  // namespace tpusim::sweep
