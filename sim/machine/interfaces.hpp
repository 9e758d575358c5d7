// How the modules talk to each other.
#pragma once

#include <cmath>
#include <optional>
#include <systemc>
#include <tlm>
#include <vector>

#include "sim/machine/run.hpp"
#include "sim/state/place.hpp"
#include "sim/state/registers.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

// One tick of SystemC's time is one cycle, so no clock period is ever rounded.
inline sc_core::sc_time duration(Cycles cycles) { return sc_core::sc_time::from_value(cycles); }
inline Cycles current_cycle(const Launch& launch) {
  return static_cast<Cycles>(sc_core::sc_get_curr_simcontext()->time_stamp().value()) - launch.time_origin;
}

// Within a chip, a copy starts up as a write does, and then moves a vreg a cycle.
inline Cycles local_startup(const Chip& chip) { return std::lround(chip.dma.write_startup_ns * chip.clock_ghz); }

// Call it before starting one more.
inline void check_in_flight(size_t dmas) {
  constexpr size_t most = 200'000;
  if (dmas >= most) fault("runaway: {} DMAs are in flight, and nothing waits for them", most);
}

// A unit that the scalar core hands tile instructions to, for their values. Their time is in the schedule.
struct TileUnit : virtual sc_core::sc_interface {
  virtual void execute(const Launch& launch, const Instruction& instruction, Registers& registers) = 0;
};

// Every TLM transaction of the model. A DMA is strided, which an address and a length cannot say.
struct Payload : tlm::tlm_generic_payload {
  static Payload& of(tlm::tlm_generic_payload& payload) {
    return static_cast<Payload&>(payload);  // NOLINT(*-static-cast-downcast): the model makes no others
  }
  // For HBM, at a cycle that may lie ahead of SystemC's time.
  void request(tlm::tlm_command command, const Place& in_hbm, Cycles when) {
    set_command(command);
    issued = when;
    bytes = in_hbm.bytes();
    pieces = count_pieces(in_hbm);
    place = in_hbm;
  }

  Cycles issued = 0;
  int64_t bytes = 0;
  int64_t pieces = 0;
  Cycles first_byte = 0;        // set by HBM
  Place place;                  // without a view, if HBM is only to take its time
  std::optional<Place> uncut;   // if the place was cut down: all that the DMA named, whose rest is left undefined
  bool is_block = false;        // once it is read, its buffer is left undefined
  std::vector<std::byte> data;  // empty when values are not simulated
};

}  // namespace tpusim::sim
