// The files that a job reads, which must go with it to another machine.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

struct JobFile {
  std::string path;          // absolute
  bool header_only = false;  // timing depends on the shapes and types in it, and on none of its values
};

// Its kernel, what that imports from outside the library, and its tensor files. Each comes once.
std::vector<JobFile> files_of(const CompiledJob& compiled);

Json to_json(const std::vector<JobFile>& files);

}  // namespace tpusim::driver
