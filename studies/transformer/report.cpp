#include "studies/transformer/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "driver/report/chip_changes.hpp"
#include "support/figures.hpp"

namespace tpusim::transformer {
namespace {

constexpr double us_per_s = 1e6;

ModelWork work_of(const ModelJob& job) {
  const Shard whole(job, {});
  const Architecture& model = job.model;
  const double passes = job.trains() ? 3 : 1;
  double weights = static_cast<double>(model.layers * (whole.layer.elements() - whole.layer.vector_elements));
  weights +=
      static_cast<double>(whole.logits.elements()) / (job.mode == Mode::prefill ? static_cast<double>(job.seq_len) : 1);

  const auto context = static_cast<double>(job.context());
  const double unseen = job.mode == Mode::decode ? 0 : context * (context - 1) / 2 / static_cast<double>(job.seq_len);
  return {.tokens = job.batch * job.new_tokens_per_sequence(),
          .weight_flops = passes * 2 * weights,
          .attention_flops =
              passes * 4 * static_cast<double>(model.layers * model.q_heads * model.head_dim) * (context - unseen)};
}

KernelReport kernel_report(const KernelEntry& entry, const Chip& chip) {
  const double cycles = entry.each.microseconds * 1e3 * chip.clock_ghz;
  return {entry, static_cast<double>(entry.each.flops) / cycles / chip.peak_flops_per_cycle(),
          static_cast<double>(entry.each.hbm_bytes) / cycles / chip.hbm_bytes_per_cycle()};
}

std::vector<Warning> warnings_of(const ModelJob& job, const Schedule& schedule) {
  std::vector<Warning> warnings;
  if (job.config->contains("quantization_config"))
    warnings.push_back(
        {WarningKind::ignored_key, "the config's quantization is left out; weights and the cache are bf16"});
  for (const auto& tiling : job.tilings) {
    const auto is_tiled = [&](const KernelEntry& entry) { return entry.each.job.kernel == tiling.first; };
    if (std::ranges::any_of(schedule.kernels, is_tiled)) continue;
    warnings.push_back(
        {WarningKind::ignored_key,
         fmt::format("tiling.{} has no effect, since this step does not run that kernel", tiling.first)});
  }
  return warnings;
}

}  // namespace

double ModelReport::mfu(const Estimate& estimate) const {
  return work.flops() /
         (static_cast<double>(job.slice.chips()) * peak_flops_per_s * estimate.schedule.microseconds() / us_per_s);
}

double ModelReport::tokens_per_s() const {
  return static_cast<double>(work.tokens) * us_per_s / best().schedule.microseconds();
}

std::string ModelReport::headline() const {
  return fmt::format("{} on {}{}: {} a step, {} MFU, {} tokens/s", name(job.mode),
                     driver::modified_figures(job.chip).empty() ? "" : "modified ", job.slice.name,
                     format_time(best().schedule.microseconds()), format_mfu(mfu(best())),
                     format_count(std::llround(tokens_per_s())));
}

std::vector<driver::Note> ModelReport::notes() const {
  std::vector<driver::Note> notes{
      {"accuracy", driver::Note::Level::info,
       "Accuracy: few whole steps were measured, and a real one can be much slower; see docs/accuracy.md"}};
  if (const auto overrides = driver::note_on_overrides(job.chip)) notes.push_back(*overrides);
  return notes;
}

ModelReport report_of(const ModelJob& job, const Progress& progress) {
  const Chip& chip = job.chip.figures;
  ModelReport report{.job = job, .ranking = estimate(job, progress)};
  report.work = work_of(job);
  report.peak_flops_per_s = chip.peak_flops_per_cycle() * chip.clock_ghz * 1e9;
  report.topology = topology_of(job.slice, chip);
  const Schedule& schedule = report.best().schedule;
  for (const KernelEntry& entry : schedule.kernels) report.kernels.push_back(kernel_report(entry, chip));
  std::ranges::stable_sort(report.kernels, std::greater(), &KernelEntry::microseconds);
  report.collectives = schedule.collectives;
  std::ranges::stable_sort(report.collectives, std::greater(), &CollectiveEntry::microseconds);
  report.warnings = warnings_of(job, schedule);
  return report;
}

std::string format_mfu(double mfu) { return fmt::format("{:.1f}%", 100 * mfu); }

}  // namespace tpusim::transformer
