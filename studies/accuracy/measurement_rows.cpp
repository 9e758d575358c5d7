#include "studies/accuracy/measurement_rows.hpp"

#include <algorithm>
#include <span>
#include <sstream>

#include "support/csv.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/strict_json.hpp"
#include "support/text.hpp"

namespace tpusim::accuracy {
namespace {

std::string line_of(const std::string& file_name, int line) { return fmt::format("{} line {}", file_name, line); }

std::vector<MeasurementRow> rows_of_json_lines(const std::string& text, const std::string& file_name) {
  std::vector<MeasurementRow> rows;
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const std::string place = line_of(file_name, number);
    line = strict_json(line, place);
    line.erase(line.find_last_not_of(" \t,") + 1);
    if (line.empty()) continue;
    rows.push_back({place, Json::parse(line, nullptr, false)});
    if (!rows.back().keys.is_object()) {
      refuse("{} is not one JSON object; give each measurement a whole line of its own, or name a table .csv", place);
    }
  }
  return rows;
}

// "Measured us" stands for measured_us. After a dot comes a kernel's own name, whose case may matter.
std::string key_of_column(const std::string& name) {
  const bool all_capitals = std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  const size_t own_name = all_capitals ? name.size() : std::min(name.find('.'), name.size());
  std::string key = lower_case(name.substr(0, own_name)) + name.substr(own_name);
  std::ranges::replace(key, ' ', '_');
  return key;
}

std::vector<MeasurementRow> rows_of_table(const std::vector<CsvRow>& table, const std::string& file_name) {
  if (table.empty()) return {};
  // A title may stand above the columns' names.
  const auto header = std::ranges::find_if(
      table, [](const CsvRow& row) { return std::ranges::count(row.cells, "measured_us", key_of_column) > 0; });
  if (header == table.end()) {
    refuse("{} has no column measured_us; name the columns in its first row, as in kernel,chip,shape.m,measured_us",
           file_name);
  }
  std::vector<MeasurementRow> rows;
  for (const CsvRow& row : std::span(header + 1, table.end())) {
    const std::string place = line_of(file_name, row.line);
    if (row.cells.size() > header->cells.size()) {
      refuse("{} has {} cells, but line {} names {} columns; name each column, and put a value with commas in quotes",
             place, row.cells.size(), header->line, header->cells.size());
    }
    Json keys = Json::object();
    for (size_t column = 0; column < row.cells.size(); ++column) {
      const std::string key = key_of_column(header->cells[column]);
      if (key.empty() || row.cells[column].empty()) continue;
      if (keys.contains(key)) refuse("{}: two columns are named {}; keep one", place, key);
      keys[key] = row.cells[column];
    }
    rows.push_back({place, std::move(keys)});
  }
  return rows;
}

}  // namespace

std::vector<MeasurementRow> measurement_rows(std::string_view bytes, const std::string& file_name) {
  const std::string text = decode_text(bytes, file_name);
  // JSON lines are taken under any name, and a table also from a pipe, which has none to tell by.
  const bool is_json = text.find("\"measured_us\":") != std::string::npos || trimmed(text).starts_with('{');
  const bool is_table = !is_json && (is_csv_name(file_name) || text.find('{') == std::string::npos);
  return is_table ? rows_of_table(parse_csv(text, file_name), file_name) : rows_of_json_lines(text, file_name);
}

}  // namespace tpusim::accuracy
