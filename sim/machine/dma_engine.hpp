// A core's DMA engine. Any number of copies may be in flight; each adds its bytes to a semaphore
// when it ends.
#pragma once

#include <tlm_utils/peq_with_get.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <memory>
#include <vector>

#include "sim/machine/interfaces.hpp"
#include "sim/machine/semaphores.hpp"
#include "sim/state/copy.hpp"

namespace tpusim::sim {

class DmaEngine : public sc_core::sc_module, public sc_core::sc_interface {
 public:
  tlm_utils::simple_initiator_socket<DmaEngine> hbm{"hbm"};
  tlm_utils::simple_initiator_socket<DmaEngine> vmem{"vmem"};
  tlm_utils::simple_initiator_socket<DmaEngine> smem{"smem"};
  sc_core::sc_port<Semaphores> semaphores{"semaphores"};

  SC_HAS_PROCESS(DmaEngine);
  DmaEngine(const sc_core::sc_module_name& name, int core);

  void launch(Launch& launch);

  // `when` may lie ahead of SystemC's time. Returns the data, if it was read already and values are simulated.
  const std::byte* start(const Copy& copy, Cycles when);
  // The same for a fetch whose places matter to no memory and no listener.
  void start(const Fetch& fetch, int semaphore, Cycles when);
  [[nodiscard]] bool is_filling_smem() const { return filling_smem_ > 0; }

 private:
  // For a Fetch, the payload has no place, and only the first two members are set.
  struct Transaction : Payload {
    int semaphore = 0;
    int64_t signalled_bytes = 0;
    Copy copy;
    Transfer transfer;
  };

  Transaction& open(int semaphore, int64_t signalled_bytes);
  void close(Transaction& transaction, int64_t id);
  void access_local(Transaction& transaction, tlm::tlm_command command);
  void announce(Transaction& transaction, const Place* in_hbm, bool is_write, Cycles when);
  void fetch_from_vmem(Transaction& transaction, Cycles when);
  void send_to_hbm(Transaction& transaction, tlm::tlm_command command, Cycles when);
  void send(Transaction& transaction);
  tlm::tlm_sync_enum hbm_responded(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void finish_local_copies();
  void finish(Transaction& transaction);

  int core_;
  const Launch* launch_ = nullptr;
  Tally* tally_ = nullptr;
  int filling_smem_ = 0;  // how many copies to SMEM are in flight
  std::vector<std::unique_ptr<Transaction>> transactions_;
  std::vector<Transaction*> idle_;
  tlm_utils::peq_with_get<Transaction> local_copies_{"local_copies"};
};

}  // namespace tpusim::sim
