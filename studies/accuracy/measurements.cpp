#include "studies/accuracy/measurements.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "studies/accuracy/measurement_rows.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::accuracy {
namespace {

using Keys = std::vector<std::string>;

const Keys measurement_keys{"format", "job", "measured_us", "sweep", "outside_kernel_us", "source"};
// A row may give these without a "job" around them, as a table must.
const Keys flat_job_keys{"kernel", "chip", "shape", "params", "tiling", "inputs", "seed", "vmem_limit_mib"};
const Keys remark_keys{"timer", "remark", "remarks", "note", "notes", "comment", "comments", "description"};

bool is_among(const Keys& keys, std::string_view key) { return std::ranges::find(keys, key) != keys.end(); }

// "tiling.block_q" for that, and for "job.tiling.block_q".
std::optional<std::string> job_key_of(std::string key) {
  if (key.starts_with("job.")) return key.erase(0, key.find('.') + 1);
  return is_among(flat_job_keys, key.substr(0, key.find('.'))) ? std::optional(key) : std::nullopt;
}

Json job_of(const MeasurementRow& row) {
  const auto typed = [&](const std::string& key, const Json& value) {
    return value.is_string() ? parse_value(value.get<std::string>(), row.place + ": " + key) : value;
  };
  Json job = as_object(typed("job", row.keys.value("job", Json::object())), row.place + ": job");
  for (const auto& [key, value] : row.keys.items()) {
    const std::optional<std::string> job_key = job_key_of(key);
    if (!job_key) continue;
    // In a cell, "2,048" is more likely one number than a list, and only an input can be a list.
    const Json parsed = typed(key, value);
    job[*job_key] = parsed.is_array() && !job_key->starts_with("inputs.") ? value : parsed;
  }
  return job;
}

// People keep more in their tables than tpusim reads. Only a key that looks like a mistake is refused.
Keys unused_keys(const MeasurementRow& row) {
  Keys unused;
  for (const auto& [key, value] : row.keys.items()) {
    if (is_among(measurement_keys, key) || is_among(remark_keys, key) || job_key_of(key)) continue;
    const std::string first_word = key.substr(0, key.find('.'));
    for (const Keys* known : {&measurement_keys, &flat_job_keys}) {
      if (const std::optional<std::string> meant = misspelt_choice(first_word, *known); meant && meant != first_word) {
        refuse("{}: unknown key '{}'; did you mean '{}{}'? If not, rename it", row.place, key, *meant,
               key.substr(first_word.size()));
      }
    }
    unused.push_back(key);
  }
  return unused;
}

Measurement read_row(const MeasurementRow& row, const std::filesystem::path& folder) {
  const std::string& place = row.place;
  const auto given = [&](const char* key, const Json& usual = nullptr) {
    return row.keys.value(key, Json()).is_null() ? usual : row.keys[key];
  };
  check_format(given("format", 1), place + ": format");
  Keys unused = unused_keys(row);
  const Json job = job_of(row);
  if (job.empty() || given("measured_us").is_null()) {
    refuse(R"({}: a measurement needs a "job" and its "measured_us"; in a table, fill in "kernel" and "measured_us")",
           place);
  }
  Measurement read{.job = driver::read_job(job, folder, place),
                   .sweep = as_text(given("sweep", place), place + ": sweep"),
                   .measured_us = as_number(given("measured_us"), place + ": measured_us"),
                   .outside_kernel_us = as_number(given("outside_kernel_us", 0), place + ": outside_kernel_us"),
                   .source = as_text(given("source", ""), place + ": source"),
                   .unused_keys = std::move(unused)};
  if (!std::isfinite(read.measured_us) || read.outside_kernel_us < 0 || read.measured_us <= read.outside_kernel_us) {
    refuse("{}: measured_us is {}; give a time in microseconds, above 0 and above outside_kernel_us", place,
           read.measured_us);
  }
  return read;
}

std::vector<Measurement> parse_measurements(std::string_view bytes, const std::filesystem::path& folder,
                                            const std::string& name) {
  std::vector<Measurement> rows;
  for (const MeasurementRow& row : measurement_rows(bytes, name)) rows.push_back(read_row(row, folder));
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
