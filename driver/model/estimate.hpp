// The time and memory of one step of a model.
//
//   const ModelJob job = read_model_job(load_model_file("llama3_8b"));
//   const Json report = make_report(job, estimate(job));  // driver/model/report.hpp
#pragma once

#include <optional>
#include <vector>

#include "driver/model/memory.hpp"
#include "driver/model/schedule.hpp"

namespace tpusim::driver::model {

struct Estimate {
  Layout layout;
  Memory memory;
  bool fits = false;  // if not, it has no placement or schedule
  Placement placement;
  Schedule schedule;
};

// One for each layout that the job allows, the fastest first. Throws ErrorKind::does_not_fit if none fits.
std::vector<Estimate> estimate(const ModelJob& job);

}  // namespace tpusim::driver::model
