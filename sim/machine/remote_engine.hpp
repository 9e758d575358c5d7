// Carries remote DMAs and signals between the cores of a slice.
//
// A DMA streams: the sender's memory is read, the links carry it and the target's memory is written all at once, each
// in its own time. When all three have ended, the target's semaphore gains the bytes. The sender's gains them when the
// acknowledgement is back. A signal takes a hop's latency for each link, and no bandwidth.
#pragma once

#include <tlm_utils/multi_passthrough_initiator_socket.h>

#include <list>

#include "sim/interconnect/fabric.hpp"
#include "sim/machine/local_memory.hpp"
#include "sim/machine/semaphores.hpp"
#include "sim/state/copy.hpp"

namespace tpusim::sim {

class RemoteEngine : public sc_core::sc_module, public sc_core::sc_interface {
 public:
  tlm_utils::multi_passthrough_initiator_socket<RemoteEngine> hbm{"hbm"};  // by chip
  // These three are by core.
  sc_core::sc_port<LocalMemory, 0> vmem{"vmem"};
  sc_core::sc_port<LocalMemory, 0> smem{"smem"};
  sc_core::sc_port<Semaphores, 0> semaphores{"semaphores"};
  sc_core::sc_port<Fabric> links{"links"};

  explicit RemoteEngine(const sc_core::sc_module_name& name);

  void launch(Launch& launch) { launch_ = &launch; }

  // `when` may lie ahead of SystemC's time. Returns the data, if it was read already and values are simulated.
  const std::byte* start(const RemoteCopy& remote, Cycles when);
  void signal(int from_core, const Counter& counter, int64_t amount, Cycles when);

 private:
  // One payload serves both ends in turn, and so carries the data from the first to the second.
  struct Transaction : Payload {
    RemoteCopy remote;
    Send send;
    Transfer in_hbm;         // the end that HBM is serving
    int until_writing = 2;   // it waits for the read, and for the first byte to arrive
    int until_finished = 2;  // it waits for the write, and for the last byte to arrive
    std::list<Transaction>::iterator self;
  };

  void at(Cycles when, Action action);
  // Returns false if the end is in HBM, which responds later.
  bool access(Transaction& transaction, tlm::tlm_command command);
  void depart(Transaction& transaction);
  void may_write(Transaction& transaction);
  void may_finish(Transaction& transaction);
  tlm::tlm_sync_enum hbm_responded(int chip, tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                   sc_core::sc_time& delay);
  [[nodiscard]] Cycles latency(int from_core, int to_core, double hop_us);

  Launch* launch_ = nullptr;
  std::list<Transaction> transactions_;
  Agenda agenda_{"agenda"};
};

}  // namespace tpusim::sim
