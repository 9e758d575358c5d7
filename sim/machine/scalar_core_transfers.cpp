// The scalar core's instructions that start DMAs and use semaphores.
#include "sim/machine/scalar_core.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

Counter ScalarCore::locate_counter(const Operand& view, int core, std::string_view action) const {
  const Place place = locate(std::get<View>(view), registers_.scalars);
  check_bounds(launch_->run.program, launch_->stage, place, action);
  return {core, semaphores->number_of(corners_of(place)), place};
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

bool ScalarCore::fetch_quickly(const Decoded& dma_instruction) {
  if (dma_instruction.views < 0) return false;
  const DecodedFetch& decoded = launch_->decoded.fetches[dma_instruction.views];
  const int32_t* const scalars = registers_.scalars.data();
  Corners source;
  Corners destination;
  Corners counter;
  if (!decoded.source.find(scalars, source) || !decoded.destination.find(scalars, destination) ||
      !decoded.semaphore.find(scalars, counter))
    return false;
  const int semaphore = semaphores->number_of(counter);
  const Cycles when = at_.now + at_.timing().end;
  monitor_.fetches(source, destination, semaphore, decoded.fetch.signalled_bytes);
  if (recorder_.is_recording()) recorder_.fetches(dma_instruction.views, semaphore, when);
  dma->start(decoded.fetch, semaphore, when);
  return true;
}

bool ScalarCore::wait_quickly(const Decoded& wait) {
  if (wait.views < 0) return false;
  const DecodedWait& decoded = launch_->decoded.waits[wait.views];
  Corners counter;
  if (!decoded.semaphore.find(registers_.scalars.data(), counter)) return false;
  const int semaphore = semaphores->number_of(counter);
  if (decoded.bytes > semaphores->promised(semaphore)) return false;
  monitor_.waits(semaphore, decoded.bytes);
  await(semaphore, decoded.bytes);
  return true;
}

void ScalarCore::start_dma(const Instruction& instruction) {
  Copy copy = locate_copy(launch_->run.program, launch_->stage, at_.position, registers_.scalars);
  const Counter counter = locate_counter(instruction.operands[2], at_.core, "DMA signals");
  copy.semaphore = counter.semaphore;
  if (copy.source.elements() == 0) return;
  monitor_.starts(copy, counter);
  const Cycles when = at_.now + at_.timing().end;
  if (recorder_.is_recording()) recorder_.copies(at_.position, copy.semaphore, when, registers_.scalars);
  monitor_.carries(copy, dma->start(copy, when));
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
    monitor_.polls();
    // What it holds depends on the time, so the rest of the model must first catch up with this core.
    wait(duration(at_.now - current_cycle(*launch_)));
    registers_.set_scalar(operands[0], static_cast<int32_t>(semaphores->held(counter.semaphore)));
  }
}

void ScalarCore::take(const Counter& counter, int64_t amount) {
  monitor_.takes(counter, amount);
  awaited_ = &counter;
  awaited_amount_ = amount;
  await(counter.semaphore, amount);
  awaited_ = nullptr;
}

void ScalarCore::await(int semaphore, int64_t amount) {
  const Cycles began = at_.now;
  const int64_t& held = semaphores->held(semaphore);
  if (launch_->is_lone_core && held < amount) hbm->run_until(held, amount);
  const Semaphores::Arrival last = semaphores->take(semaphore, amount);
  at_.now = std::max(began, current_cycle(*launch_));
  if (recorder_.is_recording()) recorder_.waited(at_.position, semaphore, amount, began, at_.now);
  if (at_.now == began) return;
  const bool is_own = last.other_core < 0 || last.other_core == at_.core;
  Tally::Waits& waits = tally_->waits[at_.position];
  (is_own ? waits.for_dmas : waits.for_chips) += at_.now - began;
  const Wait wait{at_.position, is_own ? Cause::dma_wait : Cause::chip_wait, last.transfer, last.other_core, held < 0};
  launch_->run.tell_followers(&Listener::waited, at_.core, wait, began, at_.now);
}

std::optional<StuckCore> ScalarCore::waiting() const {
  if (awaited_ == nullptr) return std::nullopt;
  return StuckCore{at_, awaited_->place, awaited_amount_, semaphores->held(awaited_->semaphore)};
}

}  // namespace tpusim::sim
