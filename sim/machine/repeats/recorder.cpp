#include "sim/machine/repeats/recorder.hpp"

#include <utility>

#include "isa/operands.hpp"
#include "isa/values/scalar.hpp"

namespace tpusim::sim {
namespace {

constexpr size_t most_recorded_bytes = size_t{8} << 20;
constexpr size_t most_recordings_of_a_start = 8;

size_t bytes_of(const Recording& recording) {
  return recording.formulas.bytes() + std::span(recording.order).size_bytes() +
         std::span(recording.events).size_bytes() + std::span(recording.copy_bindings).size_bytes();
}

}  // namespace

void Recorder::launch(const Launch& launch, const Tally& tally) {
  *this = {};
  launch_ = &launch;
  tally_ = &tally;
  plan_ = plan_repeats(launch).value_or(RepeatPlan{.step_region = -1});
}

bool Recorder::begins_stretch(const Registers& registers) const {
  const Stage& stage = launch_->stage;
  const Instruction& step = stage.code[launch_->decoded.regions[plan_.step_region].span.first];
  uint64_t inner_step = 0;
  for (size_t axis = plan_.outer_axes; axis < stage.grid.size(); ++axis)
    inner_step = inner_step * stage.grid[axis].extent + registers.scalar(step.operands[axis]);
  return (inner_step & (plan_.stretch_steps - 1)) == 0;
}

const Recording* Recorder::find_or_begin(std::span<const int32_t> scalars, const Monitor& monitor, Cycles now) {
  if (recording_) end(scalars, monitor, now);
  start_.clear();
  for (size_t scalar = 0; scalar < plan_.varies.size(); ++scalar) {
    if (!plan_.varies[scalar]) start_.push_back(scalars[scalar]);
  }
  monitor.summarise(plan_.may_move, start_);
  if (const auto found = recordings_.find(start_); found != recordings_.end()) {
    for (Recording& recording : found->second) {
      if (monitor.may_repeat(recording.steps) && recording.formulas.hold_for(scalars)) return &recording;
    }
    if (found->second.size() >= most_recordings_of_a_start) return nullptr;
  }
  // Double buffers may be the other way round in every second pass. Beyond two passes, recording must have paid.
  const bool is_worth_it = steps_recorded_ < 2 * (plan_.inner_steps + plan_.stretch_steps) + tally_->repeated_steps;
  if (is_worth_it && bytes_ < most_recorded_bytes) begin(scalars, now);
  return nullptr;
}

void Recorder::begin(std::span<const int32_t> scalars, Cycles now) {
  recording_ = Recording{.steps = tally_->steps, .region_runs = tally_->region_runs};
  steps_recorded_ += std::min(plan_.stretch_steps, plan_.inner_steps);
  symbols_.assign(scalars.size(), {});
  for (int scalar = 0; scalar < std::ssize(plan_.varies); ++scalar) {
    if (plan_.varies[scalar]) symbols_[scalar] = recording_->formulas.input(scalar, scalars[scalar]);
  }
  results_.assign(launch_->stage.code.size(), {});
  event_numbers_.clear();
  last_wait_end_ = now;
}

void Recorder::end(std::span<const int32_t> scalars, const Monitor& monitor, Cycles now) {
  Recording& recording = *recording_;
  recording.last_delay = now - last_wait_end_;
  for (int scalar = 0; scalar < std::ssize(plan_.varies); ++scalar)
    recording.final_bindings.push_back({scalar, symbol_of(scalar, scalars)});
  recording.knowledge = monitor.knowledge();
  recording.steps = tally_->steps - recording.steps;
  for (size_t region = 0; region < recording.region_runs.size(); ++region)
    recording.region_runs[region] = tally_->region_runs[region] - recording.region_runs[region];
  constexpr size_t copies_of_a_start = 4;  // the checker's own state is a few times as large as its summary
  bytes_ += bytes_of(recording) + std::span(recording.final_bindings).size_bytes() +
            copies_of_a_start * std::span(start_).size_bytes();
  recordings_[start_].push_back(std::move(recording));
  recording_.reset();
}

void Recorder::follow(const Decoded& decoded, std::span<const int32_t> scalars) {
  pin(decoded.guard);
  if (scalars[decoded.guard] == 0) return;
  const std::array<int, 4>& operands = decoded.scalars;
  if (decoded.opcode == Opcode::s_move) {
    symbols_[operands[0]] = symbols_[operands[1]];
  } else if (decoded.opcode == Opcode::s_select) {
    pin(operands[1]);
    symbols_[operands[0]] = symbols_[operands[scalars[operands[1]] != 0 ? 2 : 3]];
  } else if (!takes_two_scalars(decoded.opcode)) {
    bound_operands(launch_->stage.code[decoded.position], scalars);
  } else if (!symbols_[operands[1]].is_formula && !symbols_[operands[2]].is_formula) {
    symbols_[operands[0]] = {};
  } else {
    if (is_scalar_division(decoded.opcode)) {
      if (scalars[operands[2]] == 0) return abandon();
      pin(operands[2]);
    }
    Symbol& last = results_[decoded.position];
    const Symbol result = recording_->formulas.apply(decoded.opcode, symbol_of(operands[1], scalars),
                                                     symbol_of(operands[2], scalars), last);
    if (result.is_formula && result != symbols_[operands[1]] && result != symbols_[operands[2]]) last = result;
    symbols_[operands[0]] = result;
    if (recording_->formulas.bytes() > most_recorded_bytes) abandon();
  }
}

void Recorder::bound_operands(const Instruction& instruction, std::span<const int32_t> scalars) {
  const bool has_one = has_result(instruction.opcode);
  for (const Operand& operand : std::span(instruction.operands).subspan(has_one ? 1 : 0)) {
    if (const auto* scalar = std::get_if<ScalarRegister>(&operand)) pin(scalar->id);
    const auto* view = std::get_if<View>(&operand);
    for (int axis = 0; view != nullptr && axis < std::ssize(view->ranges); ++axis) {
      const Range& range = view->ranges[axis];
      if (range.count) pin(range.count->id);
      if (!range.base || !symbols_[range.base->id].is_formula) continue;
      const int64_t start = range.offset + scalars[range.base->id];
      const int64_t last = last_start(*view, axis);
      if (view->space == Space::hbm && plan_.may_move[view->index] && start >= 0 && start <= last) {
        recording_->formulas.bound(symbols_[range.base->id], -range.offset, last - range.offset);
      } else {
        pin(range.base->id);
      }
    }
  }
  // With its address pinned, a load gives the same value each time: no step writes to SMEM.
  if (const auto* result = has_one ? std::get_if<ScalarRegister>(&instruction.operands.front()) : nullptr)
    symbols_[result->id] = {};
}

void Recorder::add(const Recording::Event& event) {
  std::vector<Recording::Event>& events = recording_->events;
  if (events.size() > UINT16_MAX || bytes_of(*recording_) > most_recorded_bytes) return abandon();
  const auto [entry, is_new] = event_numbers_.try_emplace(event, static_cast<uint16_t>(events.size()));
  if (is_new) events.push_back(event);
  recording_->order.push_back(entry->second);
}

void Recorder::fetches(int fetch, int semaphore, Cycles when) {
  add({Recording::Event::Kind::fetch, fetch, semaphore, 0, when - last_wait_end_});
}

void Recorder::copies(int position, int semaphore, Cycles when, std::span<const int32_t> scalars) {
  int64_t bindings = 0;
  const auto bind = [&](ScalarRegister scalar) {
    recording_->copy_bindings.push_back({scalar.id, symbol_of(scalar.id, scalars)});
    ++bindings;
  };
  for_each_read(launch_->stage.code[position], Overloaded{bind, [](TileRegister) {}});
  add({Recording::Event::Kind::copy, position, semaphore, bindings, when - last_wait_end_});
}

void Recorder::waited(int position, int semaphore, int64_t amount, Cycles from, Cycles to) {
  add({Recording::Event::Kind::wait, position, semaphore, amount, from - std::exchange(last_wait_end_, to)});
}

}  // namespace tpusim::sim
