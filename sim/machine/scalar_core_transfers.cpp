// The scalar core's instructions that start DMAs and use semaphores.
#include "sim/machine/scalar_core.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

Counter ScalarCore::locate_counter(const Operand& view, int core, std::string_view action) const {
  const Place place = locate(std::get<View>(view), registers_.scalars);
  check_bounds(launch_->run.program, launch_->stage, place, action);
  return {core, semaphores->number_of(place), place};
}

int ScalarCore::target_core(const Instruction& instruction) const {
  const auto read = [&](const Operand& operand, std::string_view what, int own, int count) {
    const int number = operand == Operand(this_one) ? own : registers_.scalar(operand);
    if (number < 0 || number >= count)
      fault("the target {0} is {1}, which is out of range: the kernel runs on {0}s 0 to {2}", what, number, count - 1);
    return number;
  };
  const auto last_two = std::span(instruction.operands).last<2>();
  const int chip = read(last_two[0], "chip", chip_of(at_.core), launch_->run.program.chips());
  return core_number(chip, read(last_two[1], "core", within_chip(at_.core), launch_->stage.cores));
}

int64_t ScalarCore::signal_count(const Instruction& instruction) const {
  const int64_t count = registers_.scalar(instruction.operands[1]);
  if (count < 0) fault("the count is {}, but cannot be negative", count);
  return count;
}

void ScalarCore::start_dma(const Instruction& instruction) {
  Copy copy = locate_copy(launch_->run.program, launch_->stage, at_.position, registers_.scalars);
  const Counter counter = locate_counter(instruction.operands[2], at_.core, "DMA signals");
  copy.semaphore = counter.semaphore;
  if (copy.source.elements() == 0) return;
  monitor_.starts(copy, counter);
  monitor_.carries(copy, dma->start(copy, at_.now + at_.timing().end));
}

void ScalarCore::start_remote_dma(const Instruction& instruction) {
  const Copy copy = locate_copy(launch_->run.program, launch_->stage, at_.position, registers_.scalars);
  if (copy.source.elements() == 0) return;
  const RemoteCopy sending{copy, locate_counter(instruction.operands[3], at_.core, "DMA signals"),
                           locate_counter(instruction.operands[2], target_core(instruction), "DMA signals")};
  monitor_.sends(sending, remote->start(sending, at_.now + at_.timing().end));
}

void ScalarCore::use_semaphore(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode == Opcode::wait) {
    const Place awaited = locate(std::get<View>(operands[0]), registers_.scalars);
    const Counter counter = locate_counter(operands[1], at_.core, "waits on");
    monitor_.waits(awaited, counter, semaphores->promised(counter.semaphore));
    take(counter, awaited.bytes());
  } else if (instruction.opcode == Opcode::take) {
    take(locate_counter(operands[0], at_.core, "waits on"), signal_count(instruction));
  } else if (instruction.opcode == Opcode::signal) {
    const Counter counter = locate_counter(operands[0], target_core(instruction), "signals");
    monitor_.signals(counter, signal_count(instruction));
    remote->signal(at_.core, counter, signal_count(instruction), at_.now);
  } else {
    const Counter counter = locate_counter(operands[1], at_.core, "reads");
    // What it holds depends on the time, so the rest of the model must first catch up with this core.
    wait(duration(at_.now - current_cycle(*launch_)));
    registers_.set_scalar(operands[0], static_cast<int32_t>(semaphores->held(counter.semaphore)));
  }
}

void ScalarCore::take(const Counter& counter, int64_t amount) {
  monitor_.takes(counter, amount);
  awaited_ = &counter;
  awaited_amount_ = amount;
  const Semaphores::Arrival last = semaphores->take(counter.semaphore, amount);
  awaited_ = nullptr;
  const Cycles arrived = current_cycle(*launch_);
  if (arrived <= at_.now) return;
  const Cause cause = last.other_core < 0 || last.other_core == at_.core ? Cause::dma_wait : Cause::chip_wait;
  launch_->run.tell(&Listener::waited, at_.core, Wait{at_.position, cause, last.transfer, last.other_core}, at_.now,
                    arrived);
  at_.now = arrived;
}

std::optional<StuckCore> ScalarCore::waiting() const {
  if (awaited_ == nullptr) return std::nullopt;
  return StuckCore{at_, awaited_->place, awaited_amount_, semaphores->held(awaited_->semaphore)};
}

}  // namespace tpusim::sim
