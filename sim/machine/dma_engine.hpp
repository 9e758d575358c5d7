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

struct DmaPort : virtual sc_core::sc_interface {
  // `when` may lie ahead of SystemC's time. Returns the data, if it was read already and values are simulated.
  virtual const std::byte* start(const Copy& copy, Cycles when) = 0;
};

class DmaEngine : public sc_core::sc_module, public DmaPort {
 public:
  tlm_utils::simple_initiator_socket<DmaEngine> hbm{"hbm"};
  tlm_utils::simple_initiator_socket<DmaEngine> vmem{"vmem"};
  tlm_utils::simple_initiator_socket<DmaEngine> smem{"smem"};
  sc_core::sc_port<Semaphores> semaphores{"semaphores"};

  SC_HAS_PROCESS(DmaEngine);
  DmaEngine(const sc_core::sc_module_name& name, int core);

  void launch(const Launch& launch);

  const std::byte* start(const Copy& copy, Cycles when) override;

 private:
  struct Transaction : tlm::tlm_generic_payload {
    Transaction() { set_extension(new Descriptor); }  // the payload owns its extensions
    [[nodiscard]] Descriptor& descriptor() const { return *get_extension<Descriptor>(); }
    Copy copy;
    Transfer transfer;
  };

  void access_local(Transaction& transaction, tlm::tlm_command command);
  void announce(Transaction& transaction, const Place* in_hbm, bool is_write, Cycles when);
  void fetch_from_vmem(Transaction& transaction, Cycles when);
  void send_to_hbm(Transaction& transaction, tlm::tlm_command command, Cycles when);
  tlm::tlm_sync_enum hbm_responded(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void finish_local_copies();
  void finish(Transaction& transaction);

  int core_;
  const Launch* launch_ = nullptr;
  std::vector<std::unique_ptr<Transaction>> transactions_;
  std::vector<Transaction*> idle_;
  tlm_utils::peq_with_get<Transaction> local_copies_{"local_copies"};
};

}  // namespace tpusim::sim
