// Replays recorded grid steps. Their DMAs and waits go through the machine as any others do; only the scalar program
// and its checks are left out.
#include "sim/machine/scalar_core.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

bool ScalarCore::repeat_steps() {
  if (!recorder_.begins_stretch(registers_)) return false;
  if (monitor_.has_suspects() || dma->is_filling_smem()) {
    recorder_.abandon();
    return false;
  }
  const Recording* const recording = recorder_.find_or_begin(registers_.scalars, monitor_, at_.now);
  if (recording != nullptr) replay(*recording);
  return recording != nullptr;
}

void ScalarCore::replay(const Recording& recording) {
  launch_->run.has_repeated_steps = true;
  const auto bind = [&](const Binding& binding) {
    registers_.scalars[binding.scalar] = recording.formulas.value_of(binding.value);
  };
  const Binding* binding = recording.copy_bindings.data();
  for (const uint16_t number : recording.order) {
    const Recording::Event& event = recording.events[number];
    const Cycles when = at_.now + event.delay;
    switch (event.kind) {
      case Recording::Event::Kind::fetch:
        dma->start(launch_->decoded.fetches[event.subject].fetch, event.semaphore, when);
        break;
      case Recording::Event::Kind::copy:
        for (int64_t i = 0; i < event.amount; ++i) bind(*binding++);
        at_.position = event.subject;
        replay_copy(event.semaphore, when);
        break;
      case Recording::Event::Kind::wait:
        at_.position = event.subject;
        at_.now = when;
        if (event.amount > semaphores->promised(event.semaphore)) fault("deadlock: this waits for too many bytes");
        await(event.semaphore, event.amount);
    }
  }
  at_.now += recording.last_delay;
  for (const Binding& each : recording.final_bindings) bind(each);
  monitor_.repeated(recording.steps, recording.knowledge);

  for (size_t region = 0; region < recording.region_runs.size(); ++region)
    tally_->region_runs[region] += recording.region_runs[region];
  tally_->steps += recording.steps;
  tally_->repeated_steps += recording.steps;
  launch_->run.tell(&Listener::advanced, recording.steps);
}

void ScalarCore::replay_copy(int semaphore, Cycles when) {
  Copy copy = locate_copy(launch_->run.program, launch_->stage, at_.position, registers_.scalars);
  copy.semaphore = semaphore;
  monitor_.repeats(copy);
  dma->start(copy, when);
}

}  // namespace tpusim::sim
