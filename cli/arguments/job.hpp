// The flags that every command with a job shares.
#pragma once

#include "cli/arguments/command.hpp"
#include "driver/job/job.hpp"

namespace tpusim::cli {

inline Flag set_flag() {
  return {"set", "KEY=VALUE", "override a key of the job, such as tiling.block_q=1024 or chip=v6e", true};
}

inline constexpr const char* job_details =
    "JOB is a job file, or - for standard input. It may also be a kernel's name or file, which runs at its example "
    "shape.";

// The job that an operand names, after each --set.
inline driver::Job job_of(const Arguments& arguments, size_t operand = 0) {
  driver::Job job = driver::load_job(arguments.operands.at(operand));
  driver::apply_assignments(job, arguments.values("set"));
  return job;
}

}  // namespace tpusim::cli
