#include "cli/text/advice.hpp"

#include <fmt/core.h>

#include "cli/text/table.hpp"
#include "driver/report/headroom.hpp"
#include "studies/sweep/notes.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

std::string tilings_text(const std::vector<sweep::Advice>& advice) {
  if (advice.empty()) return "No neighbouring tiling is faster. `tpusim sweep` tries them all.\n";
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
  return table.text();
}

}  // namespace

std::string advice_text(const std::vector<sweep::Advice>& advice, const driver::Report& report) {
  std::string text = "\n" + tilings_text(advice);
  const std::vector<driver::Headroom> headroom = headroom_of(report);
  if (!headroom.empty() && (advice.empty() || headroom.back().gain > advice.front().gain)) {
    text += fmt::format("Changes to the kernel itself could give up to {}; see \"Beyond tilings\" above.\n",
                        format_ratio(headroom.back().gain, 1));
  }
  return text;
}

}  // namespace tpusim::cli
