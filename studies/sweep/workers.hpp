// Runs numbered tasks in forked processes, so that they use every core and none can take the others down.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace tpusim::sweep {

struct Tasks {
  size_t count = 0;
  double time_limit_s = 0;  // for each; 0 for none
  // Runs in a worker, on a copy of this process as it was when the worker started.
  std::function<std::string(size_t task)> work;
  // One of these is called here for each task, as it ends.
  std::function<void(size_t task, const std::string& answer)> answered;
  std::function<void(size_t task, const std::string& reason)> lost;
};

// Call it before this process simulates anything: SystemC may run on threads, which a fork leaves behind.
// An interruption ends the workers, and no more tasks are reported.
void run_in_workers(const Tasks& tasks, int workers);

}  // namespace tpusim::sweep
