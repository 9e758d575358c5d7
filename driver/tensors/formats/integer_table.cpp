#include "driver/tensors/formats/integer_table.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <sstream>
#include <utility>

#include "support/csv.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim::driver::formats {
namespace {

int32_t table_element(const Json& value, const std::string& what) {
  if (const std::optional<bool> truth = truth_value(value)) return *truth ? 1 : 0;
  if (const std::optional<Json> number = numeric(value); number && *number != std::floor(number->get<double>())) {
    refuse("{} is {}, but a list holds integers; save the tensor as a .npy file", what, excerpt(*number));
  }
  const int64_t integer = as_integer(value, what);
  if (!std::in_range<int32_t>(integer)) refuse("{} is {}, which does not fit 32 bits", what, integer);
  return static_cast<int32_t>(integer);
}

void flatten(const Json& list, std::span<const int64_t> shape, const std::string& what, std::vector<int32_t>& values) {
  if (!list.is_array() || std::ssize(list) != shape.front()) {
    refuse("{} is {}; give a list of {}, like the first row. Pad the shorter rows", what, excerpt(list), shape.front());
  }
  for (size_t i = 0; i < list.size(); ++i) {
    const std::string element = fmt::format("{}[{}]", what, i);
    if (shape.size() > 1) {
      flatten(list[i], shape.subspan(1), element, values);
    } else {
      values.push_back(table_element(list[i], element));
    }
  }
}

// Which of a file's lists or columns is meant.
struct Wanted {
  std::string file_name;
  std::string part;
  std::string tensor;

  // `of_numbers` are those of the names whose values could be a table.
  [[nodiscard]] size_t among(const std::vector<std::string>& names, const std::vector<std::string>& of_numbers,
                             std::string_view kind) const {
    const auto is_wanted = [&](const std::string& name) {
      if (!part.empty()) return lower_case(name) == lower_case(part);
      // A column of lengths is as often called "length".
      return lower_case(name) == lower_case(tensor) || lower_case(name) + "s" == lower_case(tensor);
    };
    auto found = std::ranges::find_if(names, is_wanted);
    if (found == names.end() && part.empty() && of_numbers.size() == 1) found = std::ranges::find(names, of_numbers[0]);
    if (found != names.end()) return found - names.begin();
    const std::string& missing = part.empty() ? tensor : part;
    refuse("it has no {} '{}'; {} (name one as \"{}:NAME\")", kind, missing, suggest(missing, names), file_name);
  }
};

IntegerTable table_of_json(const Json& document, const Wanted& wanted) {
  if (document.is_array()) return table_of_list(document, "its list");
  if (!document.is_object()) refuse("it holds {}; give a list of integers", excerpt(document));
  std::vector<std::string> keys;
  std::vector<std::string> of_lists;
  for (const auto& [key, value] : document.items()) {
    keys.push_back(key);
    if (value.is_array()) of_lists.push_back(key);
  }
  const std::string& key = keys[wanted.among(keys, of_lists, "key")];
  return table_of_list(document[key], key);
}

// A missing number must not pass for a column's name, or its row would be dropped in silence.
bool is_column_name(const std::string& cell) {
  static const std::set<std::string> values{"nan", "na", "n/a", "inf", "infinity", "none", "null", "true", "false"};
  const bool starts_like_a_number = cell.find_first_of("0123456789+-.#") == 0;
  return !starts_like_a_number && !values.contains(lower_case(cell));
}

bool is_summary(const std::string& label) {
  static const std::set<std::string> labels{"total", "totals", "grand total", "sum", "average", "mean"};
  return labels.contains(lower_case(label));
}

IntegerTable table_of_rows(std::span<const CsvRow> rows) {
  if (rows.empty()) refuse("it holds no numbers; give one to a line, or a row of them to a line");
  IntegerTable table{.shape = {std::ssize(rows), std::ssize(rows[0].cells)}};
  for (const CsvRow& row : rows) {
    const std::string what = fmt::format("a value on line {}", row.line);
    for (const std::string& cell : row.cells) table.values.push_back(table_element(cell, what));
    if (row.cells.size() == rows[0].cells.size()) continue;
    refuse("line {} has {} values, and line {} has {}; pad the shorter rows, and leave out thousands separators",
           row.line, row.cells.size(), rows[0].line, rows[0].cells.size());
  }
  if (table.shape[0] == 1 || table.shape[1] == 1) table.shape = {std::ssize(table.values)};
  return table;
}

// Leaves just the wanted column in the rows below a row of names.
void keep_column(std::span<CsvRow> rows, const CsvRow& header, const Wanted& wanted) {
  const std::vector<std::string>& names = header.cells;
  for (CsvRow& row : rows) {
    if (row.cells.size() > names.size()) {
      refuse(
          "line {} has {} values, but line {} names {}; start the file with one name for each column, and leave out "
          "thousands separators",
          row.line, row.cells.size(), header.line, names.size());
    }
    row.cells.resize(names.size());
  }
  std::vector<std::string> of_numbers;
  for (size_t column = 0; column < names.size(); ++column) {
    const auto has_number = [&](const CsvRow& row) { return numeric(row.cells[column]).has_value(); };
    // pandas numbers the rows in a column without a name.
    if (!names[column].empty() && std::ranges::any_of(rows, has_number)) of_numbers.push_back(names[column]);
  }
  const size_t column = wanted.among(names, names.size() == 1 ? names : of_numbers, "column");
  if (column > 0 && !rows.empty() && is_summary(rows.back().cells[0])) {
    refuse("line {} is a row of totals, '{}'; remove it", rows.back().line, rows.back().cells[0]);
  }
  for (CsvRow& row : rows) row.cells = {row.cells[column]};
}

IntegerTable table_of_lines(std::vector<CsvRow> rows, const Wanted& wanted) {
  const auto is_header = [](const CsvRow& row) {
    return row.cells[0].empty() || std::ranges::all_of(row.cells, is_column_name);
  };
  if (!rows.empty() && is_header(rows[0])) {
    const std::span<CsvRow> body = std::span(rows).subspan(1);
    if (!body.empty() && std::ranges::all_of(body[0].cells, is_column_name)) {
      refuse("line {} has no number, but {}; only one row of names may stand above the numbers", body[0].line,
             excerpt(join(body[0].cells)));
    }
    keep_column(body, rows[0], wanted);
    return table_of_rows(body);
  }
  if (!wanted.part.empty()) refuse("it has no column '{}', as its first line names none", wanted.part);
  // numpy.savetxt puts spaces between the numbers of a row.
  for (CsvRow& row : rows) {
    if (row.cells.size() > 1) continue;
    std::istringstream words(row.cells[0]);
    row.cells = {std::istream_iterator<std::string>(words), {}};
  }
  return table_of_rows(rows);
}

}  // namespace

IntegerTable table_of_list(const Json& list, const std::string& what) {
  if (!list.is_array()) refuse("{} is {}; give a list of integers", what, excerpt(list));
  IntegerTable table;
  for (const Json* row = &list; row->is_array(); row = &row->front()) {
    if (row->empty()) refuse("{} has an empty list; give at least one number", what);
    table.shape.push_back(std::ssize(*row));
  }
  flatten(list, table.shape, what, table.values);
  return table;
}

IntegerTable read_table_file(const std::filesystem::path& file, const std::string& part, const std::string& tensor) {
  const std::string name = shown_path(file);
  const std::string text = decode_text(read_file(file), name);
  const Wanted wanted{file.filename(), part, tensor};
  // A list that Python printed is JSON too.
  if (!is_csv_name(name) || trimmed(text).starts_with('[')) return table_of_json(parse_json(text, name), wanted);
  return table_of_lines(parse_csv(text, name), wanted);
}

}  // namespace tpusim::driver::formats
