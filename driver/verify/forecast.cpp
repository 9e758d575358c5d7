#include "driver/verify/forecast.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tpusim::driver {
namespace {

// The kernel language lets a kernel overwrite only an input that is an output too, but assembly may overwrite any.
bool is_overwritten(const Program& program, int tensor) {
  const auto writes_it = [&](const Instruction& instruction) {
    if (info(instruction.opcode).cost != Cost::dma_start) return false;
    const View& destination = std::get<View>(instruction.operands[1]);
    return destination.space == Space::hbm && destination.index == tensor;
  };
  return program.tensors[tensor].is_output() || std::ranges::any_of(program.stages, [&](const Stage& stage) {
           return std::ranges::any_of(stage.code, writes_it);
         });
}

reference::Inputs lasting_inputs(const Program& program, const Tensors& hbm, Tensors& copies) {
  reference::Inputs inputs(copies);
  for (int index = 0; index < std::ssize(program.tensors); ++index) {
    const std::string& name = program.tensors[index].name;
    if (!program.tensors[index].is_input()) continue;
    inputs.by_name[name] = is_overwritten(program, index) ? &(copies[name] = hbm.at(name)) : &hbm.at(name);
  }
  return inputs;
}

}  // namespace

Forecast::Forecast(const CompiledJob& compiled, const Tensors& hbm)
    : inputs_(lasting_inputs(compiled.program, hbm, copies_)), work_(1, [this, &compiled](int64_t /*index*/) {
        const auto progress = [this](double share) { note_progress(share); };
        expectations_ = expectations_of(compiled, inputs_, {.formats = formats_of(compiled), .progress = progress});
      }) {}

Forecast::~Forecast() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
}

Expectations Forecast::finish(Phase& phase) {
  {
    const std::scoped_lock lock(mutex_);
    phase_ = &phase;
  }
  work_.finish();
  return std::move(expectations_);
}

void Forecast::note_progress(double share) {
  const std::scoped_lock lock(mutex_);
  if (is_abandoned_) throw std::runtime_error("the run has ended without outputs");
  if (phase_ == nullptr) unshown_share_ = share;
  if (share <= unshown_share_) return;
  const auto reached = static_cast<int64_t>((share - unshown_share_) / (1 - unshown_share_) * steps);
  if (reached > shown_steps_) phase_->advance(reached - std::exchange(shown_steps_, reached));
}

}  // namespace tpusim::driver
