#include "cli/text/slice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

constexpr size_t most_rows_of_slice = 8;

// The positions of the rows to show: all of them in order, or else those that rank highest.
template <typename Row, typename Rank>
std::vector<size_t> rows_shown(const std::vector<Row>& rows, Rank rank) {
  std::vector<size_t> shown(rows.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() <= most_rows_of_slice) return shown;
  std::ranges::stable_sort(shown, std::greater(), [&](size_t row) { return std::invoke(rank, rows[row]); });
  shown.resize(most_rows_of_slice);
  return shown;
}

std::string rest_text(size_t rows, std::string_view which) {
  return rows <= most_rows_of_slice
             ? ""
             : fmt::format("  and {} more, none {}; --json lists all\n", rows - most_rows_of_slice, which);
}

std::string each_chip_text(const driver::SliceFigures& slice, const Chip& figures) {
  Table table("llrrrr");
  table.add_heading({"Chips", "at", "time", "waits for others", "HBM traffic", "sent"});
  for (const size_t number : rows_shown(slice.chips, &driver::ChipFigures::cycles)) {
    const driver::ChipFigures& chip = slice.chips[number];
    table.add({std::to_string(number),
               fmt::format("({})", join(Shape(chip.coordinates.begin(), chip.coordinates.end()))),
               format_time(figures.microseconds(chip.cycles())),
               format_share(share_of(chip.causes[static_cast<size_t>(sim::Cause::chip_wait)], chip.cycles())),
               format_bytes(chip.hbm.moved_bytes()), format_bytes(chip.sent_bytes)});
  }
  return table.text() + rest_text(slice.chips.size(), "slower");
}

std::string each_link_text(const driver::SliceFigures& slice) {
  if (slice.links.empty()) return "";
  Table table("llrr");
  table.add_heading({"Links"});
  for (const size_t row : rows_shown(slice.links, &driver::LinkFigures::utilization)) {
    const driver::LinkFigures& link = slice.links[row];
    table.add({fmt::format("{} to {}", link.from, link.to), format_bar(link.utilization),
               format_share(link.utilization), format_bytes(link.bytes)});
  }
  return "\n" + table.text() + rest_text(slice.links.size(), "busier");
}

}  // namespace

std::string slice_text(const driver::SliceFigures& slice, const Chip& chip) {
  return fmt::format("The mesh ({}) lies on {}, which is {}. Work and traffic are summed over its chips.\n{}{}",
                     printable(to_string(slice.mesh)), slice.name,
                     join(Shape(slice.shape.begin(), slice.shape.end()), " x "), each_chip_text(slice, chip),
                     each_link_text(slice));
}

}  // namespace tpusim::cli
