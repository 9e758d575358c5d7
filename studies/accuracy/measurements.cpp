#include "studies/accuracy/measurements.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/strict_json.hpp"

namespace tpusim::accuracy {
namespace {

Measurement read_row(const Json& row, const std::filesystem::path& folder, const std::string& place) {
  check_keys(row, {"format", "job", "measured_us", "sweep", "outside_kernel_us", "timer", "source"}, place);
  if (row.contains("format")) check_format(row["format"], place + ": format");
  if (!row.contains("job") || !row.contains("measured_us")) {
    refuse(R"({}: a measurement needs a "job" and its "measured_us")", place);
  }
  Measurement read{
      .job = driver::read_job(row["job"], folder, place),
      .sweep = as_text(row.value("sweep", Json(place)), place + ": sweep"),
      .measured_us = as_number(row["measured_us"], place + ": measured_us"),
      .outside_kernel_us = as_number(row.value("outside_kernel_us", Json(0)), place + ": outside_kernel_us"),
      .source = as_text(row.value("source", Json("")), place + ": source")};
  if (!std::isfinite(read.measured_us) || read.outside_kernel_us < 0 || read.measured_us <= read.outside_kernel_us) {
    refuse("{}: measured_us is {}; give a time in microseconds, above 0 and above outside_kernel_us", place,
           read.measured_us);
  }
  return read;
}

std::vector<Measurement> parse_measurements(std::string_view bytes, const std::filesystem::path& folder,
                                            const std::string& name) {
  std::vector<Measurement> rows;
  std::istringstream lines(decode_text(bytes, name));
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const std::string place = fmt::format("{} line {}", name, number);
    line = strict_json(line, place);
    line.erase(line.find_last_not_of(" \t,") + 1);
    if (line.empty()) continue;
    const Json row = Json::parse(line, nullptr, false);
    if (!row.is_object()) refuse("{} is not one JSON object; give each measurement a whole line of its own", place);
    rows.push_back(read_row(row, folder, place));
  }
  if (rows.empty())
    refuse(R"({} has no measurements; give one to a line: {{"job": {{...}}, "measured_us": 12.5}})", name);
  return rows;
}

}  // namespace

std::vector<Measurement> read_measurements(const std::filesystem::path& file) {
  return parse_measurements(read_file(file), resolve_path(".", file).parent_path(), shown_path(file));
}

std::vector<Measurement> shipped_measurements() {
  const std::string path = "configs/measurements/silicon.jsonl";
  return parse_measurements(find_embedded(path).value_or(""), ".", path);
}

}  // namespace tpusim::accuracy
