#include "studies/accuracy/validation.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/report/trust.hpp"
#include "driver/run/run.hpp"
#include "studies/accuracy/scores.hpp"
#include "support/within.hpp"

namespace tpusim::accuracy {
namespace {

// The longer of the matrix work at peak rate and the traffic at peak bandwidth, both as this tiling has them.
double roofline_us(const traces::Totals& totals, const Chip& chip) {
  int64_t bytes = 0;
  for (const traces::Traffic& tensor : totals.hbm) bytes += tensor.read_bytes + tensor.write_bytes;
  const double cycles = std::max(static_cast<double>(totals.flops) / chip.peak_flops_per_cycle(),
                                 static_cast<double>(bytes) / chip.hbm_bytes_per_cycle());
  return cycles * chip.microseconds(1);
}

std::string label_of(const driver::ChipDescription& chip) {
  const bool passes_for_shipped = chip.figures.name == chip.shipped && !driver::modified_figures(chip).empty();
  return (passes_for_shipped ? "modified " : "") + chip.figures.name;
}

struct Group {
  std::vector<Outcome> simulated;
  std::vector<Outcome> roofline;
  std::set<std::string> number_formats;

  void add(const Outcome& outcome, double bound, const driver::CompiledJob& compiled) {
    simulated.push_back(outcome);
    roofline.push_back({outcome.sweep, outcome.measured, bound});
    number_formats.merge(driver::number_formats_of(compiled));
  }

  [[nodiscard]] Json json(Json object) const {
    object.update(to_json(score(simulated)));
    object["number_formats"] = number_formats;
    object["roofline"] = to_json(score(roofline));
    return object;
  }
};

}  // namespace

Json validate_measurements(std::span<const Measurement> measurements) {
  Group all;
  std::map<std::string, Group> chips;
  std::map<std::pair<std::string, std::string>, Group> groups;
  Json rows = Json::array();
  for (const Measurement& measurement : measurements) {
    const std::string& place = measurement.job.name;
    const driver::CompiledJob compiled = within(place, [&] { return driver::compile_job(measurement.job); });
    const driver::Result result = within(place, [&] { return run(compiled, {.simulation = {.timing_only = true}}); });
    const Chip& chip = compiled.chip();
    const Outcome outcome{measurement.sweep, measurement.measured_us,
                          chip.microseconds(result.cycles) + measurement.outside_kernel_us};
    const double bound = roofline_us(result.counters.total(), chip) + measurement.outside_kernel_us;
    const std::string name = label_of(compiled.job.chip);
    for (Group* group : {&all, &chips[name], &groups[{name, compiled.program.name}]})
      group->add(outcome, bound, compiled);
    rows.push_back({{"chip", name},
                    {"kernel", compiled.program.name},
                    {"sweep", measurement.sweep},
                    {"tiling", driver::to_json(measurement.job.tiling)},
                    {"measured_us", outcome.measured},
                    {"predicted_us", outcome.predicted},
                    {"roofline_us", bound},
                    {"error", outcome.error()},
                    {"source", measurement.source}});
  }

  Json document{{"format", 1}, {"all", all.json(Json::object())}, {"chips", Json::array()}, {"groups", Json::array()}};
  for (const auto& [name, group] : chips) document["chips"].push_back(group.json({{"chip", name}}));
  for (const auto& [key, group] : groups)
    document["groups"].push_back(group.json({{"chip", key.first}, {"kernel", key.second}}));
  document["rows"] = std::move(rows);
  return document;
}

}  // namespace tpusim::accuracy
