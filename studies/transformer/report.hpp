// The report of a model's step. docs/models.md defines its fields, and report_json.hpp writes it.
//
//   const ModelReport report = report_of(read_model_job(load_model_file("llama3_8b")));
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/report/note.hpp"
#include "isa/warning.hpp"
#include "studies/transformer/estimate.hpp"

namespace tpusim::transformer {

// What MFU counts: the products that the mathematics needs, and no recomputation, masked work or padding.
struct ModelWork {
  int64_t tokens = 0;
  double weight_flops = 0;  // these two are for each token
  double attention_flops = 0;

  [[nodiscard]] double flops() const { return static_cast<double>(tokens) * (weight_flops + attention_flops); }
};

struct KernelReport : KernelEntry {
  double share_of_peak = 0;
  double hbm_utilization = 0;
};

struct ModelReport {
  ModelJob job;
  ModelWork work;
  double peak_flops_per_s = 0;        // of one chip
  std::vector<sim::Axis> topology;    // of the slice
  std::vector<Estimate> ranking;      // the fastest layout first, which the rest describes
  std::vector<KernelReport> kernels;  // these two have the longest first
  std::vector<CollectiveEntry> collectives;
  std::vector<Warning> warnings;

  [[nodiscard]] const Estimate& best() const { return ranking.front(); }
  [[nodiscard]] double mfu(const Estimate& estimate) const;
  [[nodiscard]] double tokens_per_s() const;
  [[nodiscard]] double chip_hours_per_million_tokens() const;
  // These two are empty unless the job has a price, or a longest step.
  [[nodiscard]] std::optional<double> price_per_million_tokens() const;
  [[nodiscard]] std::optional<bool> is_fast_enough() const;
  [[nodiscard]] int64_t kv_cache_bytes() const { return best().memory.cache * job.slice.chips(); }

  // "train on v4-8: 412 ms a step, 38.1% MFU, 79,534 tokens/s"
  [[nodiscard]] std::string headline() const;
  // How far to trust the time, how the chip was changed, and which peak MFU is of.
  [[nodiscard]] std::vector<driver::Note> notes() const;
};

// Throws what estimate() does.
ModelReport report_of(const ModelJob& job, const Progress& progress = {});

// "38.1%"
std::string format_mfu(double mfu);
// "0.0412", "12.0", "1840": at least three digits, in the user's own currency.
std::string format_price(double price);

}  // namespace tpusim::transformer
