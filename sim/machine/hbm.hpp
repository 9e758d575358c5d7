// The chip's main memory. A transfer begins after a start-up latency, which overlaps with other transfers. Reads are
// served in order, and so are writes; while there are both, each kind gets half the time. All cores share it.
#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <array>
#include <vector>

#include "sim/machine/interfaces.hpp"

namespace tpusim::sim {

class Hbm : public sc_core::sc_module {
 public:
  tlm_utils::multi_passthrough_target_socket<Hbm> socket{"socket"};

  SC_HAS_PROCESS(Hbm);
  Hbm(const sc_core::sc_module_name& name, int chip);

  void launch(const Launch& launch);

 private:
  // Times here are fractions of a cycle, or a stream of small transfers would lose bandwidth to rounding.
  struct Request {
    double arrival = 0;
    int64_t order = 0;
    double work = 0;  // the cycles that it still needs the whole memory for
    int core = 0;
    tlm::tlm_generic_payload* payload = nullptr;
  };
  using Queue = std::vector<Request>;  // a heap, with the first to arrive in front

  struct Completion {
    double time = 0;
    size_t queue = 0;
    double other_progress = 0;  // the work done meanwhile on the other queue's first request
  };

  static bool arrives_later(const Request& one, const Request& other);
  [[nodiscard]] double startup_cycles(const Place& place, bool is_write) const;
  double cycles_to_move(const Place& place, bool is_write);
  tlm::tlm_sync_enum accept(int core, tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                            sc_core::sc_time& delay);
  [[nodiscard]] Completion next_completion() const;
  void serve();
  void respond(const Request& request);

  int chip_;
  const Launch* launch_ = nullptr;
  std::array<Queue, 2> queues_;                                        // reads and writes
  std::array<std::array<double, 2>, max_cores + 1> latest_arrival_{};  // for each core, and for the links
  double served_until_ = 0;
  int64_t read_surplus_ = 0;  // bytes read less bytes written; the smaller stream pays for turning the bus round
  int64_t accepted_ = 0;
  sc_core::sc_event changed_;
};

}  // namespace tpusim::sim
