// A kernel's job as the subject of a sweep.
#pragma once

#include "driver/job.hpp"
#include "driver/sweep/subject.hpp"

namespace tpusim::driver::sweep {

// The job with each of a point's values set.
Job job_at(Job job, const Json& values);

Criteria kernel_criteria();
// It refers to the job.
Subject job_subject(const Job& job);

}  // namespace tpusim::driver::sweep
