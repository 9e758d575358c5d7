// What a report says of the whole run, and again of each stage. docs/report.md defines each figure.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/report/limit.hpp"
#include "isa/program.hpp"
#include "traces/counters.hpp"

namespace tpusim::driver {

// In the order of Role.
inline constexpr std::array<std::string_view, 5> role_names{"input", "output", "in_out", "temporary", "constant"};

struct TensorTraffic : traces::Traffic {
  std::string name;
  std::string type;
  Role role = Role::input;
  int64_t bytes = 0;
  int64_t least_bytes = 0;
  bool in_vmem = false;
};

struct HbmFigures : traces::Traffic {
  int64_t least_bytes = 0;
  int64_t transfers = 0;
  std::vector<TensorTraffic> tensors;
};

struct VmemBuffer {
  std::string name;
  std::string type;
  int copies = 1;
  int64_t address = 0;
  int64_t bytes = 0;
};

struct VmemFigures : traces::Traffic {
  int64_t declared_bytes = 0;
  int64_t spill_bytes = 0;
  int64_t reserved_bytes = 0;
  int64_t limit_bytes = 0;
  int64_t capacity_bytes = 0;
  std::vector<VmemBuffer> buffers;

  [[nodiscard]] int64_t used_bytes() const { return declared_bytes + spill_bytes + reserved_bytes; }
};

struct Figures {
  Cycles cycles = 0;
  double time_us = 0;
  int64_t grid_steps = 0;
  int64_t flops = 0;
  double share_of_peak = 0;
  double mxu_fill = 1;
  Limit bound = Limit::latency;
  std::map<Limit, double> utilization;  // of each unit, and of HBM
  sim::CyclesByCause cycles_by_cause{};
  HbmFigures hbm;
  VmemFigures vmem;
};

// The causes that were charged a cycle, the largest first.
std::vector<std::pair<Limit, Cycles>> largest_causes(const sim::CyclesByCause& causes);

}  // namespace tpusim::driver
