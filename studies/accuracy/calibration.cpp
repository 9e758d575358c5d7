#include "studies/accuracy/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <utility>

#include "driver/run/capacity.hpp"
#include "driver/run/inputs.hpp"
#include "support/json_list.hpp"
#include "support/within.hpp"

namespace tpusim::accuracy {
namespace {

// With more figures than this, a fit would learn the rows and not the chip.
constexpr size_t most_figures = 12;
constexpr size_t rows_per_figure = 4;

size_t allowed_figures(size_t rows) { return std::min(most_figures, rows / rows_per_figure); }

// The figures that a fit may change, and the plausible range of each.
constexpr auto fittable = std::to_array<Unknown>({
    {"schedule.spill_cycles", 0.05, 0.8},
    {"dma.read_startup_ns", 200, 1200},
    {"hbm.read_efficiency", 0.7, 0.97},
    {"hbm.write_efficiency", 0.65, 0.95},
    {"dma.write_startup_ns", 200, 1500},
    {"dma.issue_cycles", 2, 40, true},
    {"dma.wait_cycles", 1, 40, true},
    {"xlu.reduce_cycles_per_vreg", 1, 10},
    {"vpu.shuffle_slots", 2, 16, true},
    {"vpu.slot_efficiency", 0.5, 1},
    {"schedule.window", 1024, 65536, true},
    {"scalar.step_cycles", 4, 250, true},
});

// HBM and the start-up of a DMA act only while a kernel runs.
bool changes_schedules(const Unknown& unknown) {
  return !unknown.key.starts_with("hbm.") && !unknown.key.ends_with("startup_ns");
}

// A schedule, with the values of the unknowns that it was made for.
using KnownSchedule = std::pair<std::vector<double>, sim::Schedule>;

// The rows, compiled once: no fitted figure changes a program.
class Bench {
 public:
  Bench(std::span<const Measurement> measurements, std::vector<Unknown> unknowns)
      : measurements_(measurements), unknowns_(std::move(unknowns)) {
    for (const Measurement& measurement : measurements) {
      within(measurement.job.name, [&] {
        jobs_.push_back(driver::compile_job(measurement.job));
        driver::check_job_capacity(jobs_.back());
        tables_.push_back(driver::load_inputs(jobs_.back(), options_));
      });
    }
  }

  [[nodiscard]] Chip chip_with(const std::vector<double>& values) const {
    Chip chip = jobs_.front().chip();
    for (size_t i = 0; i < values.size(); ++i) set_figure(chip, unknowns_[i].key, values[i]);
    return chip;
  }

  // If `values` is empty, the chip keeps its own figures.
  std::vector<Outcome> predict(const std::vector<size_t>& rows, const std::vector<double>& values) {
    const Chip chip = chip_with(values);
    std::vector<Outcome> outcomes;
    for (const size_t row : rows) {
      const Measurement& measurement = measurements_[row];
      const auto [known, is_new] = cycles_.try_emplace({row, values});
      if (is_new) {
        options_.slice = jobs_[row].topology();
        known->second =
            sim::simulate(jobs_[row].program, chip, schedule_of(row, chip, values), tables_[row], options_, {});
      }
      outcomes.push_back({measurement.sweep, measurement.measured_us,
                          chip.microseconds(known->second) + measurement.outside_kernel_us});
    }
    return outcomes;
  }

  std::vector<double> fit(const std::vector<size_t>& rows) {
    return minimise(unknowns_, [&](const std::vector<double>& values) {
      std::vector<double> residuals;
      for (const Outcome& outcome : predict(rows, values))
        residuals.push_back(std::log(outcome.predicted / outcome.measured));
      return residuals;
    });
  }

  // A figure that the rows hardly depend on keeps the value that the chip had.
  std::vector<double> keep_unconstrained(const std::vector<size_t>& rows, std::vector<double> values) {
    constexpr double negligible_gain = 0.002;
    const double tolerated = mean_error(rows, values) + negligible_gain;
    for (size_t i = 0; i < values.size(); ++i) {
      const double fitted = std::exchange(values[i], chip_figure(unknowns_[i].key).get(jobs_.front().chip()));
      if (mean_error(rows, values) > tolerated) values[i] = fitted;
    }
    return values;
  }

  // Leaves the `count` unknowns that explain the rows best, each on its own.
  std::vector<Unknown> keep_most_telling(const std::vector<size_t>& rows, size_t count) {
    const std::vector<Unknown> all = unknowns_;
    if (all.size() <= count) return unknowns_;
    std::multimap<double, size_t> by_error;
    for (size_t i = 0; i < all.size(); ++i) {
      unknowns_ = {all[i]};
      by_error.emplace(mean_error(rows, fit(rows)), i);
      cycles_.clear();
      schedules_.clear();
    }
    unknowns_.clear();
    for (const auto& [error, i] : by_error) {
      if (unknowns_.size() < count) unknowns_.push_back(all[i]);
    }
    return unknowns_;
  }

 private:
  // A search probes one figure at a time from the same point, so a row's last few schedules are kept.
  const sim::Schedule& schedule_of(size_t row, const Chip& chip, const std::vector<double>& values) {
    std::vector<double> key;
    for (size_t i = 0; i < values.size(); ++i) {
      if (changes_schedules(unknowns_[i])) key.push_back(values[i]);
    }
    if (key.empty()) return jobs_[row].schedule();
    std::deque<KnownSchedule>& recent = schedules_[row];
    const auto found = std::ranges::find(recent, key, &KnownSchedule::first);
    if (found != recent.end()) return found->second;
    if (recent.size() > key.size() + 3) recent.pop_front();
    return recent.emplace_back(key, sim::schedule_program(jobs_[row].program, chip)).second;
  }

  double mean_error(const std::vector<size_t>& rows, const std::vector<double>& values) {
    double sum = 0;
    for (const Outcome& outcome : predict(rows, values)) sum += std::abs(outcome.error());
    return sum / static_cast<double>(rows.size());
  }

  std::span<const Measurement> measurements_;
  std::vector<Unknown> unknowns_;
  sim::Options options_{.timing_only = true, .check = false};
  std::vector<driver::CompiledJob> jobs_;
  std::vector<Tensors> tables_;
  std::map<size_t, std::deque<KnownSchedule>> schedules_;  // by row
  std::map<std::pair<size_t, std::vector<double>>, Cycles> cycles_;
};

std::vector<Unknown> choose_unknowns(const driver::ChipDescription& chip, size_t rows,
                                     const std::vector<std::string>& wanted) {
  std::vector<std::string> keys;
  std::vector<Unknown> chosen;
  for (const Unknown& unknown : fittable) {
    keys.emplace_back(unknown.key);
    const auto source = chip.sources.find(unknown.key);
    const bool is_marked = source != chip.sources.end() && source->second.basis == "fitted";
    if (wanted.empty() ? is_marked : std::ranges::count(wanted, unknown.key) > 0) chosen.push_back(unknown);
  }
  for (const std::string& key : wanted) {
    if (std::ranges::count(keys, key) == 0)
      refuse("'{}' is not a figure that can be fitted; {}", key, suggest(key, keys));
  }
  if (chosen.empty()) chosen.assign(fittable.begin(), fittable.end());

  const size_t allowed = allowed_figures(rows);
  if (allowed == 0 || (!wanted.empty() && chosen.size() > allowed)) {
    refuse(
        "a fit takes {} measurements for each figure, and at most {} figures; {} has {} measurements, so add more or "
        "fit fewer figures",
        rows_per_figure, most_figures, chip.figures.name, rows);
  }
  return chosen;
}

// Deals whole sweeps to the folds in turn, and predicts each fold from a fit to the others.
std::optional<Scores> cross_validate(Bench& bench, std::span<const Measurement> measurements,
                                     const CalibrationOptions& options) {
  std::map<std::string, size_t> sweeps;
  for (const Measurement& measurement : measurements) sweeps.try_emplace(measurement.sweep, sweeps.size());
  const size_t folds = std::min<size_t>(options.folds, sweeps.size());
  if (folds < 2) return std::nullopt;

  std::vector<Outcome> outcomes;
  for (size_t fold = 0; fold < folds; ++fold) {
    if (options.on_progress) options.on_progress(fmt::format("fitting without fold {} of {}", fold + 1, folds));
    std::vector<size_t> kept;
    std::vector<size_t> left_out;
    for (size_t row = 0; row < measurements.size(); ++row)
      (sweeps[measurements[row].sweep] % folds == fold ? left_out : kept).push_back(row);
    std::ranges::copy(bench.predict(left_out, bench.fit(kept)), std::back_inserter(outcomes));
  }
  return score(outcomes);
}

}  // namespace

std::span<const Unknown> fittable_figures() { return fittable; }

Calibration calibrate(std::span<const Measurement> measurements, const CalibrationOptions& options) {
  Calibration result{.original = measurements.front().job.chip.figures, .chip = measurements.front().job.chip};
  for (const Measurement& measurement : measurements) {
    const auto differs = [&](const ChipFigure& figure) {
      return figure.get(measurement.job.chip.figures) != figure.get(result.chip.figures);
    };
    if (std::ranges::none_of(chip_figures(), differs)) continue;
    refuse("{} is of another chip than {}; calibrate one at a time, with --chip", measurement.job.name,
           measurements.front().job.name);
  }
  Bench bench(measurements, choose_unknowns(result.chip, measurements.size(), options.figures));
  std::vector<size_t> rows(measurements.size());
  std::iota(rows.begin(), rows.end(), 0);
  result.fitted = bench.keep_most_telling(rows, allowed_figures(rows.size()));

  if (options.on_progress)
    options.on_progress(fmt::format("fitting {} figures to {} measurements", result.fitted.size(), rows.size()));
  result.found = bench.fit(rows);
  const std::vector<double> values = bench.keep_unconstrained(rows, result.found);
  result.chip.figures = bench.chip_with(values);
  for (const Unknown& unknown : result.fitted) {
    const ChipFigure& figure = chip_figure(unknown.key);
    if (figure.get(result.original) == figure.get(result.chip.figures)) continue;
    result.chip.sources[std::string(unknown.key)] = {"fitted",
                                                     fmt::format("tpusim calibrate, on {} measurements", rows.size())};
  }
  result.before = score(bench.predict(rows, {}));
  result.after = score(bench.predict(rows, values));
  result.left_out = cross_validate(bench, measurements, options);
  return result;
}

Json to_json(const Calibration& calibration) {
  const auto figure_json = [&](const Unknown& unknown) -> Json {
    const ChipFigure& figure = chip_figure(unknown.key);
    return {{"key", unknown.key},
            {"before", figure.get(calibration.original)},
            {"fit", calibration.found.at(&unknown - calibration.fitted.data())},
            {"after", figure.get(calibration.chip.figures)},
            {"low", unknown.low},
            {"high", unknown.high}};
  };
  return {{"format", 1},
          {"kind", "calibration"},
          {"figures", json_list(calibration.fitted, figure_json)},
          {"before", to_json(calibration.before)},
          {"after", to_json(calibration.after)},
          {"left_out", calibration.left_out ? to_json(*calibration.left_out) : Json()},
          {"chip", to_chip_file(calibration.chip)}};
}

}  // namespace tpusim::accuracy
