#include "studies/transformer/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "driver/report/chip_changes.hpp"
#include "studies/transformer/config/caveats.hpp"
#include "studies/transformer/shard.hpp"
#include "support/figures.hpp"

namespace tpusim::transformer {
namespace {

constexpr double us_per_s = 1e6;
constexpr double s_per_hour = 3600;

ModelWork work_of(const ModelJob& job) {
  const Shard whole(job, {}, 1);
  const Architecture& model = job.model;
  const std::vector<Weights> parts = whole.weights();
  double weights = whole.logits.elements() / times(job.mode == Mode::prefill ? job.seq_len : 1);
  for (const Weights& layer : std::span(parts).subspan(1, model.kinds.size())) {
    for (const Projection& matrix : layer.matrices)
      weights += times(layer.count, matrix.experts > 0 ? model.experts->chosen : 1, matrix.inputs, matrix.outputs);
  }
  double keys = 0;
  for (const LayerKind& kind : model.kinds) {
    const auto context = static_cast<double>(job.context(kind));
    const double unseen = job.mode == Mode::decode ? 0 : context * (context - 1) / 2 / times(job.seq_len);
    keys += times(kind.count, context - unseen);
  }
  const double passes = job.trains() ? 3 : 1;
  return {.tokens = job.batch * job.new_tokens_per_sequence(),
          .weight_flops = passes * 2 * weights,
          .attention_flops = times(passes, 2, model.q_heads, model.head_dim + model.v_head_dim, keys)};
}

// Other people's MFU on v7x is of the peak in Cloud TPU's documentation, which needs the clock of its top power state.
std::optional<driver::Note> note_on_peak(const ModelReport& report) {
  constexpr double published_ghz = 2.2;
  const double ghz = report.job.chip.figures.clock_ghz;
  if (report.job.slice.generation != "v7x" || ghz == published_ghz) return std::nullopt;
  return driver::Note{"peak", driver::Note::Level::info,
                      fmt::format("MFU is of the bf16 peak at the simulated {} GHz, {}FLOP/s a core. Of the published "
                                  "peak, at {} GHz, it is {}",
                                  ghz, format_metric(report.peak_flops_per_s), published_ghz,
                                  format_mfu(report.mfu(report.best()) * ghz / published_ghz))};
}

KernelReport kernel_report(const KernelEntry& entry, const Chip& chip) {
  const double cycles = entry.each.microseconds * 1e3 * chip.clock_ghz;
  return {entry, static_cast<double>(entry.each.flops) / cycles / chip.peak_flops_per_cycle(),
          static_cast<double>(entry.each.hbm_bytes) / cycles / chip.hbm_bytes_per_cycle()};
}

std::vector<Warning> warnings_of(const ModelJob& job, const Schedule& schedule) {
  std::vector<Warning> warnings;
  for (std::string& caveat : caveats_of(*job.config, job.trains()))
    warnings.push_back({WarningKind::ignored_key, std::move(caveat)});
  const auto check_used = [&](const char* key, const std::string& kernel) {
    if (std::ranges::find(schedule.kernels, kernel, &KernelEntry::library_kernel) != schedule.kernels.end()) return;
    warnings.push_back({WarningKind::ignored_key,
                        fmt::format("{}.{} has no effect, since this step does not run that kernel", key, kernel)});
  };
  for (const auto& tiling : job.tilings) check_used("tiling", tiling.first);
  for (const auto& own : job.own_kernels) check_used("kernels", own.first);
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

double ModelReport::chip_hours_per_million_tokens() const {
  return static_cast<double>(job.slice.chips()) / s_per_hour / tokens_per_s() * 1e6;
}

std::optional<double> ModelReport::price_per_million_tokens() const {
  return job.chip_hour_price ? std::optional(*job.chip_hour_price * chip_hours_per_million_tokens()) : std::nullopt;
}

std::optional<bool> ModelReport::is_fast_enough() const {
  return job.max_step_ms ? std::optional(best().schedule.microseconds() / 1e3 <= *job.max_step_ms) : std::nullopt;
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
       "Accuracy: every kernel here is tuned, so a real step is more often slower than faster; see docs/accuracy.md"}};
  if (const auto overrides = driver::note_on_overrides(job.chip)) notes.push_back(*overrides);
  if (const auto peak = note_on_peak(*this)) notes.push_back(*peak);
  if (!is_fast_enough().value_or(true))
    notes.push_back({"too_slow", driver::Note::Level::caution,
                     fmt::format("Slower than max_step_ms, which is {}", *job.max_step_ms)});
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

std::string format_price(double price) {
  return fmt::format("{:.{}f}", price, std::clamp(2 - static_cast<int>(std::floor(std::log10(price))), 0, 12));
}

}  // namespace tpusim::transformer
