// Splits a file of measurements into rows, whether it holds JSON lines or a spreadsheet's table.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/json.hpp"

namespace tpusim::accuracy {

struct MeasurementRow {
  std::string place;  // "times.csv line 3"
  Json keys;          // an object; of a table, the text of each cell that is not empty, by its column's name
};

std::vector<MeasurementRow> measurement_rows(std::string_view bytes, const std::string& file_name);

}  // namespace tpusim::accuracy
