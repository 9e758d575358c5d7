#include "sim/checker/deadlock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace tpusim::sim {
namespace {

std::string what_it_awaits(const Program& program, const Stage& stage, const StuckCore& core) {
  const bool is_for_dma = stage.code[core.at.position].opcode == Opcode::wait;
  return fmt::format("at {}, for {}{} in {}, which holds {}", describe_line(program, stage, core.at.position),
                     core.wanted, is_for_dma ? " bytes" : "", describe(program, stage, core.semaphore), core.held);
}

// "chip 0", "chips 0, 1, 2", "core 0 of chip 1, core 1 of chip 1"
std::string list_cores(const Program& program, const Stage& stage, const std::vector<int>& cores) {
  const bool are_chips = stage.cores == 1 && cores.size() > 1;
  std::vector<std::string> names;
  for (const int core : cores)
    names.push_back(are_chips ? std::to_string(chip_of(core)) : describe_core(program, stage, core));
  return (are_chips ? "chips " : "") + join(names);
}

}  // namespace

std::string describe_deadlock(const Program& program, const Stage& stage, std::span<const StuckCore> stuck) {
  using Group = std::pair<std::string, std::vector<int>>;  // the cores that are in one state
  std::vector<Group> groups;
  for (int chip = 0; chip < program.chips(); ++chip) {
    for (int core = core_number(chip, 0); core < core_number(chip, stage.cores); ++core) {
      const auto waiting = std::ranges::find(stuck, core, [](const StuckCore& each) { return each.at.core; });
      const std::string state =
          waiting == stuck.end() ? "ended" : "waiting " + what_it_awaits(program, stage, *waiting);
      auto group = std::ranges::find(groups, state, &Group::first);
      if (group == groups.end()) group = groups.insert(group, {state, {}});
      group->second.push_back(core);
    }
  }
  std::string message =
      "deadlock: this waits for ever, as no core can go on. Each wait needs a signal or a DMA that does not depend on "
      "it";
  for (const auto& [state, cores] : groups)
    message += fmt::format("\n  {}: {}", list_cores(program, stage, cores), state);
  return in_context(program, stage, stuck.front().at, message);
}

}  // namespace tpusim::sim
