#include "driver/report/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "driver/report/verdict.hpp"
#include "support/figures.hpp"
#include "support/json_list.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

// Two generations differ in nearly every figure, so for them only these are listed, with any that were overridden.
constexpr auto defining_figures = std::to_array<std::string_view>(
    {"clock_ghz", "cores", "mxu.count", "mxu.size", "vmem.capacity_mib", "hbm.bandwidth_gb_per_s"});

bool overrides(const ChipDescription& chip, const ChipFigure& figure) {
  return !chip.shipped.empty() && figure.get(chip.figures) != figure.get(shipped_chip(chip.shipped).figures);
}

std::vector<Difference> chip_differences(const ChipDescription& a, const ChipDescription& b) {
  std::vector<Difference> differences;
  for (const ChipFigure& figure : chip_figures()) {
    const bool is_listed = a.shipped == b.shipped || overrides(a, figure) || overrides(b, figure) ||
                           std::ranges::count(defining_figures, figure.key) > 0;
    if (!is_listed || figure.get(a.figures) == figure.get(b.figures)) continue;
    differences.push_back({"chip", std::string(figure.key), as_setting(figure_value(a, figure.key), figure.key),
                           as_setting(figure_value(b, figure.key), figure.key)});
  }
  return differences;
}

std::string which_is_faster(double a_time, double b_time) {
  if (a_time == b_time) return "A and B take the same time";
  return fmt::format("{} is {} as fast as {}", a_time < b_time ? "A" : "B",
                     format_ratio(std::max(a_time, b_time), std::min(a_time, b_time)), a_time < b_time ? "B" : "A");
}

}  // namespace

std::vector<Measure> compared_measures() {
  const auto count = [](double value) { return format_count(static_cast<int64_t>(value)); };
  const auto bytes = [](double value) { return format_bytes(static_cast<int64_t>(value)); };
  const auto flops = [](double value) { return format_metric(value) + "FLOP"; };
  return {
      {"time_us", "time", [](const Report& run) { return run.time_us; }, format_time},
      {"cycles", "cycles", [](const Report& run) { return static_cast<double>(run.cycles); }, count},
      {"flops", "matrix work", [](const Report& run) { return static_cast<double>(run.flops); }, flops},
      {"hbm_bytes", "HBM traffic", [](const Report& run) { return static_cast<double>(run.hbm.moved_bytes()); }, bytes},
      {"vmem_bytes", "VMEM traffic", [](const Report& run) { return static_cast<double>(run.vmem.moved_bytes()); },
       bytes},
      {"vmem_used_bytes", "VMEM used", [](const Report& run) { return static_cast<double>(run.vmem.used_bytes()); },
       bytes}};
}

std::string RunComparison::headline() const {
  std::string speed = which_is_faster(a.time_us, b.time_us);
  if (a.is_wrong() && b.is_wrong()) return speed + ", but both are WRONG";
  if (a.is_wrong() || b.is_wrong()) return fmt::format("{}, but {} is WRONG", speed, a.is_wrong() ? "A" : "B");
  return speed;
}

std::vector<Difference> RunComparison::differences() const {
  std::vector<Difference> differences = chip_differences(a.chip, b.chip);
  for (const SettingGroup& group : setting_groups) {
    const OrderedSettings& others = b.job.*group.settings;
    for (const auto& [key, value] : a.job.*group.settings) {
      const auto other = std::ranges::find(others, key, &OrderedSettings::value_type::first);
      if (other != others.end() && other->second != value)
        differences.push_back({group.name, key, value, other->second});
    }
  }
  return differences;
}

std::vector<Note> RunComparison::notes() const {
  std::vector<Note> notes = notes_on(a);
  std::vector<Note> of_b = notes_on(b);
  for (Note& note : notes) {
    const auto is_same = [&](const Note& other) { return other.text == note.text; };
    if (std::erase_if(of_b, is_same) == 0) note.text.insert(0, "(A) ");
  }
  for (const Note& note : of_b) notes.push_back({note.kind, note.level, "(B) " + note.text});
  return notes;
}

Json to_json(const RunComparison& comparison, Json a, Json b) {
  Json ratios;
  for (const Measure& measure : compared_measures()) {
    const double base = measure.of(comparison.a);
    ratios[measure.key] = base > 0 ? Json(measure.of(comparison.b) / base) : Json();
  }
  const auto difference_json = [](const Difference& each) -> Json {
    return {{"group", each.group}, {"key", each.key}, {"a", to_json(each.a)}, {"b", to_json(each.b)}};
  };
  return {{"format", 1},
          {"kind", "comparison"},
          {"headline", comparison.headline()},
          {"differences", json_list(comparison.differences(), difference_json)},
          {"notes", to_json(comparison.notes())},
          {"ratios", std::move(ratios)},
          {"a", std::move(a)},
          {"b", std::move(b)}};
}

}  // namespace tpusim::driver
