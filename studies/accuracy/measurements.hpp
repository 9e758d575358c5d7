// Times measured on real chips, as JSON lines or a table. docs/accuracy.md gives the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/job/job.hpp"

namespace tpusim::accuracy {

struct Measurement {
  driver::Job job;
  std::string sweep;  // rows of one sweep differ only in tiling
  double measured_us = 0;
  double outside_kernel_us = 0;  // the part of that time spent around the kernel, which is not simulated
  std::string source;
  std::vector<std::string> unused_keys;  // of its row, other than remarks
};

std::vector<Measurement> read_measurements(const std::filesystem::path& file);
std::vector<Measurement> shipped_measurements();

}  // namespace tpusim::accuracy
