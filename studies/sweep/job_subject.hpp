// A kernel's job as the subject of a sweep.
#pragma once

#include "driver/job/job.hpp"
#include "studies/sweep/subject.hpp"

namespace tpusim::sweep {

// The job with each of a point's values set.
driver::Job job_at(driver::Job job, const Json& values);

Criteria kernel_criteria();
// It refers to the job.
Subject job_subject(const driver::Job& job);

}  // namespace tpusim::sweep
