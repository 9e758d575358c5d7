// Tables as spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

struct CsvRow {
  int line = 0;                    // where it starts in the file
  std::vector<std::string> cells;  // without the spaces around each, and without empty cells at the end
};

// Takes commas, semicolons or tabs between cells, and leaves out empty rows and lines that start with "# ".
// Spreadsheets use semicolons where the comma is the decimal mark, so there "12,5" becomes "12.5".
std::vector<CsvRow> parse_csv(std::string_view bytes, const std::string& file_name);

// By its extension: .csv, .tsv or .txt, in either case.
bool is_csv_name(std::string_view file_name);

}  // namespace tpusim
