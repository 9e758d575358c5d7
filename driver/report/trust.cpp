#include "driver/report/trust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/embedded.hpp"

namespace tpusim::driver {
namespace {

// What `tpusim validate --json` prints, less its rows. A test keeps it current.
const Json& shipped_validation() {
  static const Json document = Json::parse(find_embedded("configs/measurements/validation.json").value_or("{}"));
  return document;
}

// The errors on upstream's kernels, from `bench/run pallas_accuracy --left-out`.
const Json& imported_scores() {
  static const Json document = Json::parse(find_embedded("configs/measurements/imported.json").value_or("{}"));
  return document;
}

const Json* find_entry(const Json& entries, const std::string& chip, const std::string& kernel = "") {
  const auto found = std::ranges::find_if(
      entries, [&](const Json& entry) { return entry.at("chip") == chip && entry.value("kernel", "") == kernel; });
  return found == entries.end() ? nullptr : &*found;
}

std::string errors_text(const Json& scores) {
  constexpr int fewest_for_percentile = 10;
  const int rows = scores.at("rows");
  const double median = 100 * scores.at("median_error").get<double>();
  if (rows == 1) return fmt::format("{:.1f}% error on the 1 measurement", median);
  return fmt::format("{:.1f}% median error ({:.1f}% at {}) on {} measurements", median,
                     100 * scores.at("p90_error").get<double>(),
                     rows > fewest_for_percentile ? "the 90th percentile" : "worst", rows);
}

// Empty if runs like this one were measured.
std::string what_is_unmeasured(const CompiledJob& compiled, const Json* group) {
  const Job& job = compiled.job;
  if (!modified_figures(job.chip).empty()) return "this modified chip";
  if (group == nullptr || job.kernel != compiled.program.name) return "this kernel on " + job.chip.shipped;
  for (const std::string& format : number_formats_of(compiled)) {
    const Json& measured = group->at("number_formats");
    if (std::ranges::find(measured, Json(format)) == measured.end())
      return fmt::format("{} in {} on {}", format, job.kernel, job.chip.shipped);
  }
  return "";
}

}  // namespace

std::set<std::string> number_formats_of(const CompiledJob& compiled) {
  std::set<std::string> formats;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    if (tensor.is_input() && tensor.type.dtype != DType::i32) formats.emplace(name(tensor.type.dtype));
  }
  const auto precision = compiled.job.params.find("precision");
  if (precision != compiled.job.params.end() && precision->second == Setting("highest"))
    formats.emplace("highest precision");
  return formats;
}

Trust trust_of(const CompiledJob& compiled) {
  if (compiled.slice)
    return {.text = "no kernel on several chips has been measured; the links have their published rate and latency"};
  const std::string& chip = compiled.job.chip.shipped;
  const Json* group = find_entry(shipped_validation().at("groups"), chip, compiled.program.name);
  const std::string unmeasured = what_is_unmeasured(compiled, group);
  if (unmeasured.empty()) {
    return {group->at("rows"), group->at("median_error"), group->at("p90_error"),
            fmt::format("{} of {} on a real {}", errors_text(*group), compiled.program.name, chip)};
  }
  const std::string doubt = "nothing like " + unmeasured + " was measured";
  const Json* imported = find_entry(imported_scores().at("chips"), chip);
  if (imported == nullptr) return {.text = doubt};
  const std::string elsewhere = fmt::format("{} of imported kernels on a real {}, each left out of the fit",
                                            errors_text(imported->at("left_out")), chip);
  const bool is_own_kernel =
      compiled.job.kernel != compiled.program.name && modified_figures(compiled.job.chip).empty();
  return {.text = is_own_kernel ? elsewhere : doubt + "; " + elsewhere};
}

}  // namespace tpusim::driver
