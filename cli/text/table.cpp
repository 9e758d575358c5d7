#include "cli/text/table.hpp"

#include <algorithm>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {
namespace {

size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  if (!cells.empty()) cells.front().insert(0, "  ");
  rows_.push_back({std::move(cells)});
}

void Table::add_heading(std::vector<std::string> cells) { rows_.push_back({std::move(cells), true}); }

std::string Table::text() const {
  std::vector<size_t> widths(alignment_.size());
  for (const Row& row : rows_) {
    // A title on its own may run across the columns.
    if (row.is_heading && row.cells.size() == 1) continue;
    for (size_t i = 0; i < row.cells.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row.cells[i]));
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string& cell = row.cells[i];
      const std::string padding(widths[i] - std::min(widths[i], width_of(cell)), ' ');
      line += (alignment_[i] == 'r' ? padding + cell : cell + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += (row.is_heading ? styled(Style::bold, line) : printable(line)) + "\n";
  }
  return text;
}

}  // namespace tpusim::cli
