#include "cli/text/advice.hpp"

#include <fmt/core.h>

#include "cli/text/table.hpp"
#include "studies/sweep/notes.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::cli {

std::string advice_text(const std::vector<sweep::Advice>& advice) {
  if (advice.empty()) return "\nNo neighbouring tiling is faster. `tpusim sweep` tries them all.\n";
  Table table("lrrll");
  table.add_heading({"Advice", "gain", "time", "removes most from"});
  for (const sweep::Advice& change : advice) {
    std::vector<std::string> marks;
    if (change.tied) marks.emplace_back("within the model's error");
    if (!change.upstream_refusals.empty()) marks.emplace_back("refused upstream");
    table.add({sweep::values_text(change.values), format_ratio(change.gain, 1), format_time(change.time_us),
               fmt::format("{} (-{})", info(change.removes.cause).label, format_share(change.removes.share)),
               join(marks)});
  }
  return "\n" + table.text();
}

}  // namespace tpusim::cli
