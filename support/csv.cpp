#include "support/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

// A comment, Excel's hint "sep=;" and the fence around a block that was copied from Markdown hold none.
bool holds_cells(std::string_view line) {
  return !trimmed(line).empty() && !line.starts_with("# ") && !line.starts_with("sep=") && !line.starts_with("```");
}

// The rows of a text, supposing that its cells have this separator.
class Split {
 public:
  Split(const std::string& text, char between_cells) : separator(between_cells) {
    csv_parser parser{};
    csv_init(&parser, 0);
    csv_set_delim(&parser, separator);
    std::istringstream lines(text);
    std::string line;
    for (int number = 1; std::getline(lines, line); ++number) {
      if (open_row.line == 0) {
        if (!holds_cells(line)) continue;
        open_row.line = number;
      }
      line += '\n';
      csv_parse(&parser, line.data(), line.size(), end_cell, end_row, this);
    }
    csv_free(&parser);
  }

  char separator;
  std::vector<CsvRow> rows;
  int rows_with_separator = 0;
  CsvRow open_row;  // its line is 0 between rows

 private:
  static void end_cell(void* bytes, size_t size, void* split) {
    static_cast<Split*>(split)->open_row.cells.emplace_back(trimmed({static_cast<const char*>(bytes), size}));
  }

  static void end_row(int /*line_end*/, void* split) {
    Split& self = *static_cast<Split*>(split);
    CsvRow row = std::exchange(self.open_row, {});
    if (row.cells.size() > 1) ++self.rows_with_separator;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) self.rows.push_back(std::move(row));
  }
};

void use_decimal_point(std::string& cell, int line, const std::string& file_name) {
  const size_t mark = cell.find_first_not_of("-0123456789");
  if (mark == std::string::npos || cell.find_first_not_of("0123456789eE+-", mark + 1) != std::string::npos) return;
  if (cell[mark] == '.' && mark <= 3 && cell.size() == mark + 4 && !cell.starts_with('0')) {
    refuse(
        "{}:{}: the point in {} may mark decimals or thousands, as the cells are separated by semicolons; save the "
        "table without thousands separators and with decimal commas, or with commas between its cells",
        file_name, line, cell);
  }
  if (cell[mark] == ',') cell[mark] = '.';
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view bytes, const std::string& file_name) {
  const std::string text = decode_text(bytes, file_name);
  // The separator is the one that most rows have. In a tie, a comma more likely belongs to a number or a sentence.
  Split best(text, ',');
  for (const char separator : {';', '\t'}) {
    if (text.find(separator) == std::string::npos) continue;
    Split other(text, separator);
    if (other.rows_with_separator >= std::max(best.rows_with_separator, 1)) best = std::move(other);
  }
  if (best.open_row.line != 0) refuse("{}:{}: a quote is never closed; end it with \"", file_name, best.open_row.line);
  if (best.separator == ';') {
    for (CsvRow& row : best.rows) {
      for (std::string& cell : row.cells) use_decimal_point(cell, row.line, file_name);
    }
  }
  return std::move(best.rows);
}

bool is_csv_name(std::string_view file_name) {
  const std::string name = lower_case(file_name);
  return name.ends_with(".csv") || name.ends_with(".tsv") || name.ends_with(".txt");
}

}  // namespace tpusim
