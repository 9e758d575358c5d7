// The chip's main memory. A transfer begins after a start-up latency, which overlaps with other transfers. Reads are
// served in order, and so are writes; while there are both, each kind gets half the time. All cores share it.
#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <array>

#include "sim/machine/request_queue.hpp"

namespace tpusim::sim {

class Hbm : public sc_core::sc_module, public sc_core::sc_interface {
 public:
  tlm_utils::multi_passthrough_target_socket<Hbm> socket{"socket"};

  SC_HAS_PROCESS(Hbm);
  Hbm(const sc_core::sc_module_name& name, int chip);

  void launch(Launch& launch);

  // For a launch with a lone core: leaps ahead until a semaphore's count has reached the amount, or nothing is left.
  void run_until(const int64_t& count, int64_t amount);

 private:
  struct Price {
    int64_t bytes = 0;
    int64_t pieces = 0;
    int64_t mixed_bytes = 0;  // that pay for turning the bus round
    double startup = 0;
    double work = 0;
  };
  struct Completion {
    double time = 0;
    size_t queue = 0;
    double other_progress = 0;  // the work done meanwhile on the other queue's first request
  };

  [[nodiscard]] Price price_of(int64_t bytes, int64_t pieces, int64_t mixed_bytes, bool is_write) const;
  tlm::tlm_sync_enum accept(int source, tlm::tlm_generic_payload& generic, tlm::tlm_phase& phase,
                            sc_core::sc_time& delay);
  [[nodiscard]] Completion next_completion() const;
  void serve();
  void complete(const Completion& completion);
  void move_values(Payload& payload) const;

  // Completes what is due, and leaps to the next completion for as long as `may_leap()`. Returns the cycles until that
  // one, or 0 if there is none.
  template <typename MayLeap>
  Cycles serve_while(const MayLeap& may_leap);

  int chip_;
  Launch* launch_ = nullptr;
  std::array<RequestQueue, 2> queues_;  // reads and writes
  std::array<Price, 2> last_prices_;    // of each kind; the next transfer is most often alike
  double served_until_ = 0;
  int64_t read_surplus_ = 0;  // bytes read less bytes written; the smaller stream pays for turning the bus round
  sc_core::sc_event changed_;
};

}  // namespace tpusim::sim
