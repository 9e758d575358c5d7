#include "sim/machine/run.hpp"

#include <algorithm>

namespace tpusim::sim {
namespace {

// Whether anything but HBM takes time that is not in the schedule, or reads the clock.
bool has_other_clock(const Program& program, const Instruction& instruction) {
  if (instruction.opcode == Opcode::s_semaphore) return true;
  if (info(instruction.opcode).cost != Cost::dma_start) return false;
  const View& source = std::get<View>(instruction.operands[0]);
  if (source.space == Space::hbm) return program.tensors[source.index].in_vmem;
  return std::get<View>(instruction.operands[1]).space != Space::hbm;
}

}  // namespace

std::vector<Listener*> followers_among(std::span<Listener* const> listeners) {
  std::vector<Listener*> followers;
  for (Listener* listener : listeners) {
    if (listener->follows_details()) followers.push_back(listener);
  }
  return followers;
}

Launch::Launch(Run& whole_run, const Stage& launched, Cycles first_cycle)
    : run(whole_run),
      stage(launched),
      start(first_cycle),
      known(run.known.stages[&stage - run.program.stages.data()]),
      lifetimes(find_lifetimes(stage)),
      timings(run.schedule.regions[&stage - run.program.stages.data()]),
      tensor_uses(find_tensor_uses(run.program, stage)),
      sharing(run.program, stage),
      decoded(decode_stage(*this)),
      tallies(core_number(run.program.chips(), 0), {.region_runs = std::vector<int64_t>(decoded.regions.size()),
                                                    .waits = std::vector<Tally::Waits>(stage.code.size()),
                                                    .hbm = std::vector<Traffic>(tensor_uses.size())}) {
  if (sharing.any() && run.options.check) exchanges = std::make_unique<ExchangeLog>(sharing, run.program.chips());
  hbm_leaps =
      run.options.shortcuts.leaps && run.program.chips() == 1 && !sharing.any() &&
      std::ranges::none_of(stage.code, [&](const Instruction& each) { return has_other_clock(run.program, each); });
  is_lone_core = hbm_leaps && stage.cores == 1;
}

}  // namespace tpusim::sim
