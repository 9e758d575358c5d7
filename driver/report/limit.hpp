// What can limit a run, with its name in documents and in words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sim/events.hpp"

namespace tpusim::driver {

// The causes of cycles, in the order of sim::Cause, and then the bandwidth of HBM.
enum class Limit : uint8_t { mxu, vpu, eup, xlu, vmem, latency, scalar, dma_issue, dma_wait, chip_wait, hbm };

struct LimitInfo {
  Limit limit;
  std::string_view key;
  std::string_view label;    // for a table
  std::string_view phrase;   // follows "bound by"
  std::optional<Unit> unit;  // whose slots its utilization counts
};

inline constexpr auto limit_table = std::to_array<LimitInfo>({
    {Limit::mxu, "mxu", "matrix units", "the matrix units", Unit::mxu},
    {Limit::vpu, "vpu", "vector ALUs", "the vector ALUs", Unit::vpu},
    {Limit::eup, "eup", "transcendental unit", "the transcendental unit", Unit::eup},
    {Limit::xlu, "xlu", "cross-lane units", "the cross-lane units", Unit::xlu},
    {Limit::vmem, "vmem", "VMEM loads, stores", "VMEM loads and stores", Unit::vmem},
    {Limit::latency, "latency", "latency", "the latency of dependent operations", std::nullopt},
    {Limit::scalar, "scalar", "scalar unit", "scalar code", Unit::scalar},
    {Limit::dma_issue, "dma_issue", "issuing DMAs", "issuing DMAs", std::nullopt},
    {Limit::dma_wait, "dma_wait", "waiting for DMAs", "waiting for DMAs", std::nullopt},
    {Limit::chip_wait, "chip_wait", "waiting for other chips", "waiting for other chips", std::nullopt},
    {Limit::hbm, "hbm", "HBM bandwidth", "HBM bandwidth", std::nullopt},
});

constexpr const LimitInfo& info(Limit limit) { return limit_table[static_cast<size_t>(limit)]; }

static_assert(
    [] {
      for (size_t row = 0; row < sim::cause_names.size(); ++row) {
        if (limit_table[row].key != sim::cause_names[row] || limit_table[row].limit != static_cast<Limit>(row))
          return false;
      }
      return true;
    }(),
    "each cause needs a Limit and a row, in its order");

}  // namespace tpusim::driver
