// Records what a core does in a stretch of grid steps, and finds a recording that a later stretch would repeat.
//
// While it records, each scalar that depends on an outer index is also kept as a formula. Whatever acts on one puts a
// bound on it: a branch or an address in VMEM pins it to its value, and an address in HBM keeps it inside the tensor.
// So a stretch whose formulas hold, and whose other registers and checker begin the same, is certain to take the same
// path, start the same DMAs and pass the same checks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/machine/monitor.hpp"
#include "sim/machine/repeats/formulas.hpp"
#include "sim/machine/repeats/plan.hpp"
#include "sim/state/registers.hpp"

namespace tpusim::sim {

// What a register is to hold.
struct Binding {
  int scalar = 0;
  Symbol value;
};

struct Recording {
  struct Event {
    enum class Kind : uint8_t { fetch, copy, wait };
    Kind kind = Kind::fetch;
    int subject = 0;  // a fetch's index in DecodedStage::fetches; else the instruction
    int semaphore = 0;
    int64_t amount = 0;  // the bytes that a wait takes, or how many bindings a copy has
    Cycles delay = 0;    // since the end of the last wait

    auto operator<=>(const Event&) const = default;
  };

  Formulas formulas;
  std::vector<Event> events;           // each different one, once
  std::vector<uint16_t> order;         // into `events`
  std::vector<Binding> copy_bindings;  // of the registers that each copy reads, one copy after another
  Cycles last_delay = 0;
  std::vector<Binding> final_bindings;
  Monitor::Knowledge knowledge;
  int64_t steps = 0;
  std::vector<int64_t> region_runs;
};

// Of one core.
class Recorder {
 public:
  // Both must outlive the calls that follow.
  void launch(const Launch& launch, const Tally& tally);

  // -1 if no step is to be recorded.
  [[nodiscard]] int step_region() const { return plan_.step_region; }
  // Call these two before that region. The second ends the present recording, and returns one that the steps ahead
  // repeat, with its formulas worked out for them. Without one, it may begin to record.
  [[nodiscard]] bool begins_stretch(const Registers& registers) const;
  const Recording* find_or_begin(std::span<const int32_t> scalars, const Monitor& monitor, Cycles now);

  [[nodiscard]] bool is_recording() const { return recording_.has_value(); }
  void abandon() { recording_.reset(); }

  // These are for while it records. The first comes before each instruction, even one that its guard skips.
  void reaches(const Decoded& decoded, std::span<const int32_t> scalars) {
    if (plan_.is_followed[decoded.position] != 0) follow(decoded, scalars);
  }
  void fetches(int fetch, int semaphore, Cycles when);
  void copies(int position, int semaphore, Cycles when, std::span<const int32_t> scalars);
  void waited(int position, int semaphore, int64_t amount, Cycles from, Cycles to);

 private:
  using Start = std::vector<int64_t>;  // the registers that do not vary, and the checker's summary

  void begin(std::span<const int32_t> scalars, Cycles now);
  void end(std::span<const int32_t> scalars, const Monitor& monitor, Cycles now);
  void follow(const Decoded& decoded, std::span<const int32_t> scalars);
  void add(const Recording::Event& event);
  [[nodiscard]] Symbol symbol_of(int scalar, std::span<const int32_t> scalars) const {
    return symbols_[scalar].is_formula ? symbols_[scalar] : Symbol{false, scalars[scalar]};
  }
  void pin(int scalar) {
    if (symbols_[scalar].is_formula) recording_->formulas.pin(symbols_[scalar]);
  }
  void bound_operands(const Instruction& instruction, std::span<const int32_t> scalars);

  const Launch* launch_ = nullptr;
  const Tally* tally_ = nullptr;
  RepeatPlan plan_;
  std::map<Start, std::vector<Recording>> recordings_;
  Start start_;                 // of the latest stretch
  size_t bytes_ = 0;            // about what the recordings take
  int64_t steps_recorded_ = 0;  // or begun to be

  std::optional<Recording> recording_;
  std::vector<Symbol> symbols_;  // by register; any that is no formula stands for the register's value
  std::vector<Symbol> results_;  // by instruction: the last formula that it made
  std::map<Recording::Event, uint16_t> event_numbers_;
  Cycles last_wait_end_ = 0;
};

}  // namespace tpusim::sim
