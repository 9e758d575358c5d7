#include "studies/accuracy/validation.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/report/chip_changes.hpp"
#include "driver/report/trust.hpp"
#include "driver/run/run.hpp"
#include "studies/accuracy/scores.hpp"
#include "support/json_list.hpp"
#include "support/within.hpp"

namespace tpusim::accuracy {
namespace {

// The longer of the matrix work at peak rate and the traffic at peak bandwidth, both as this tiling has them.
double roofline_us(const traces::Totals& totals, const Chip& chip) {
  int64_t bytes = 0;
  for (const traces::Traffic& tensor : totals.hbm) bytes += tensor.moved_bytes();
  const double cycles = std::max(static_cast<double>(totals.flops) / chip.peak_flops_per_cycle(),
                                 static_cast<double>(bytes) / chip.hbm_bytes_per_cycle());
  return cycles * chip.microseconds(1);
}

ValidatedRow validated_row(const Measurement& measurement) {
  const driver::CompiledJob compiled = driver::compile_job(measurement.job);
  const driver::Result result = run(compiled, {.simulation = {.timing_only = true}});
  const Chip& chip = compiled.chip();
  return {
      {measurement.sweep, measurement.measured_us, chip.microseconds(result.cycles) + measurement.outside_kernel_us},
      roofline_us(result.counters.total(), chip) + measurement.outside_kernel_us,
      driver::label_of(compiled.job.chip),
      compiled.program.name,
      measurement.job.tiling,
      driver::number_formats_of(compiled),
      measurement.source};
}

ScoredRows scored_rows(const std::vector<ValidatedRow>& rows, const std::string& chip = "",
                       const std::string& kernel = "") {
  std::vector<Outcome> simulated;
  std::vector<Outcome> roofline;
  std::set<std::string> number_formats;
  for (const ValidatedRow& row : rows) {
    simulated.push_back(row);
    roofline.push_back({row.sweep, row.measured, row.roofline});
    number_formats.insert(row.number_formats.begin(), row.number_formats.end());
  }
  return {chip, kernel, score(simulated), score(roofline), number_formats};
}

Json scored_rows_json(const ScoredRows& group) {
  Json object = Json::object();
  if (!group.chip.empty()) object["chip"] = group.chip;
  if (!group.kernel.empty()) object["kernel"] = group.kernel;
  object.update(to_json(group.simulated));
  object["number_formats"] = group.number_formats;
  object["roofline"] = to_json(group.roofline);
  return object;
}

Json row_json(const ValidatedRow& row) {
  return {{"chip", row.chip},
          {"kernel", row.kernel},
          {"sweep", row.sweep},
          {"tiling", driver::to_json(row.tiling)},
          {"measured_us", row.measured},
          {"predicted_us", row.predicted},
          {"roofline_us", row.roofline},
          {"error", row.error()},
          {"source", row.source}};
}

}  // namespace

Validation validate_measurements(std::span<const Measurement> measurements, const Progress& progress) {
  Validation validation;
  std::map<std::string, std::vector<ValidatedRow>> by_chip;
  std::map<std::pair<std::string, std::string>, std::vector<ValidatedRow>> by_kernel;
  Phase phase(progress, "Timing the rows", std::ssize(measurements), "--chip takes just one chip's");
  for (const Measurement& measurement : measurements) {
    const ValidatedRow row = within(measurement.job.name, [&] { return validated_row(measurement); });
    for (auto* rows : {&validation.rows, &by_chip[row.chip], &by_kernel[{row.chip, row.kernel}]}) rows->push_back(row);
    phase.advance();
  }
  validation.all = scored_rows(validation.rows);
  for (const auto& [chip, rows] : by_chip) validation.chips.push_back(scored_rows(rows, chip));
  for (const auto& [key, rows] : by_kernel) validation.groups.push_back(scored_rows(rows, key.first, key.second));
  return validation;
}

Json to_json(const Validation& validation) {
  Json document{{"format", 1},
                {"kind", "validation"},
                {"all", scored_rows_json(validation.all)},
                {"chips", json_list(validation.chips, scored_rows_json)},
                {"groups", json_list(validation.groups, scored_rows_json)}};
  if (!validation.rows.empty()) document["rows"] = json_list(validation.rows, row_json);
  return document;
}

}  // namespace tpusim::accuracy
