#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "driver/job/chips.hpp"

namespace tpusim::cli {
namespace {

using driver::ChipDescription;

int list_chips(bool as_json) {
  Json chips = Json::array();
  Table table("lrrrrrrl");
  table.add_heading({"Chip", "cores", "bf16 peak", "MXUs", "VMEM", "HBM", "bandwidth"});
  for (const std::string& name : driver::shipped_chip_names()) {
    const ChipDescription& description = driver::shipped_chip(name);
    const Chip& chip = description.figures;
    chips.push_back(to_chip_file(description));
    table.add(
        {name, std::to_string(chip.cores), format_metric(chip.peak_flops_per_cycle() * chip.clock_ghz * 1e9) + "FLOP/s",
         fmt::format("{0} of {1}x{1}", chip.mxu.count, chip.mxu.size), fmt::format("{} MiB", chip.vmem.capacity_mib),
         fmt::format("{} GiB", chip.hbm.capacity_gib), fmt::format("{} GB/s", chip.hbm.bandwidth_gb_per_s)});
  }
  print(as_json ? write_json({{"format", 1}, {"kind", "chips"}, {"chips", chips}})
                : table.text() +
                      "\nMXUs and VMEM are for each core. `tpusim chips NAME` gives every figure and its source.\n");
  return 0;
}

// Sources are long and shared, so they follow the table as numbered notes.
std::string chip_text(const ChipDescription& chip) {
  Table table("lrlrl");
  table.add_heading({"Figure", "value", "basis", "source", "meaning"});
  std::map<std::string, std::string> notes;
  Table sources("rl");
  sources.add_heading({"Sources"});
  for (const ChipFigure& figure : chip_figures()) {
    const auto known = chip.sources.find(figure.key);
    const driver::Provenance origin = known == chip.sources.end() ? driver::Provenance{"given"} : known->second;
    if (!origin.source.empty() && notes.emplace(origin.source, fmt::format("[{}]", notes.size() + 1)).second) {
      sources.add({notes.at(origin.source), origin.source});
    }
    table.add({std::string(figure.key), fmt::format("{:.7g}", figure.get(chip.figures)), origin.basis,
               origin.source.empty() ? "" : notes.at(origin.source), std::string(figure.meaning)});
  }
  return fmt::format("{}: {}\n\n{}{}", styled(Style::bold, chip.figures.name), printable(chip.description),
                     table.text(), notes.empty() ? "" : "\n" + sources.text());
}

int show_chips(const Arguments& arguments) {
  if (arguments.operands.empty()) return list_chips(arguments.has("json"));
  const ChipDescription chip = driver::read_chip(arguments.operands[0], ".");
  check_chip(chip.figures);
  print(arguments.has("json") ? write_json(to_chip_file(chip)) : chip_text(chip));
  return 0;
}

}  // namespace

Command chips_command() {
  return {.name = "chips",
          .operands = {"[NAME]"},
          .summary = "List the chips, or give one's figures and their sources.",
          .details = "NAME may also be a chip file. With --json, the output is a whole chip file to edit.",
          .flags = {json_flag()},
          .examples = {"v5e"},
          .run = show_chips};
}

}  // namespace tpusim::cli
