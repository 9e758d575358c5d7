#include "sim/machine/dma_engine.hpp"

#include "sim/state/tile_access.hpp"

namespace tpusim::sim {

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, int core) : sc_module(name), core_(core) {
  hbm.register_nb_transport_bw(this, &DmaEngine::hbm_responded);
  SC_METHOD(finish_local_copies);
  sensitive << local_copies_.get_event();
  dont_initialize();
}

void DmaEngine::launch(Launch& launch) {
  launch_ = &launch;
  tally_ = &launch.tallies[core_];
  filling_smem_ = 0;
  transactions_.clear();
  idle_.clear();
}

[[gnu::always_inline]] inline DmaEngine::Transaction& DmaEngine::open(int semaphore, int64_t signalled_bytes) {
  if (idle_.empty()) {
    check_in_flight(transactions_.size());
    idle_.push_back(transactions_.emplace_back(std::make_unique<Transaction>()).get());
  }
  Transaction& transaction = *idle_.back();
  idle_.pop_back();
  transaction.semaphore = semaphore;
  transaction.signalled_bytes = signalled_bytes;
  semaphores->promise(semaphore, signalled_bytes);
  return transaction;
}

[[gnu::always_inline]] inline void DmaEngine::close(Transaction& transaction, int64_t id) {
  semaphores->add(transaction.semaphore, transaction.signalled_bytes, {id});
  idle_.push_back(&transaction);
}

inline void DmaEngine::send(Transaction& transaction) {
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  hbm->nb_transport_fw(transaction, phase, delay);
}

void DmaEngine::start(const Fetch& fetch, int semaphore, Cycles when) {
  Transaction& transaction = open(semaphore, fetch.signalled_bytes);
  transaction.set_read();
  transaction.issued = when;
  transaction.bytes = fetch.bytes;
  transaction.pieces = fetch.pieces;
  transaction.place.view = nullptr;
  tally_->count({.tensor = fetch.tensor, .bytes = fetch.bytes});
  send(transaction);
}

const std::byte* DmaEngine::start(const Copy& copy, Cycles when) {
  Transaction& transaction = open(copy.semaphore, copy.signalled_bytes);
  transaction.copy = copy;
  transaction.data.clear();
  if (copy.destination.view->space == Space::smem) ++filling_smem_;

  if (copy.source.view->space == Space::hbm) {
    const bool is_in_vmem = launch_->run.program.tensors[copy.source.view->index].in_vmem;
    if (is_in_vmem && copy.destination.view->space == Space::vmem) {
      fetch_from_vmem(transaction, when);
    } else {
      send_to_hbm(transaction, tlm::TLM_READ_COMMAND, when);
    }
    return nullptr;
  }
  access_local(transaction, tlm::TLM_READ_COMMAND);
  if (copy.destination.view->space == Space::hbm) {
    send_to_hbm(transaction, tlm::TLM_WRITE_COMMAND, when);
  } else {
    announce(transaction, nullptr, false, when);
    transaction.transfer.first_byte = when + local_startup(launch_->run.chip);
    const Cycles end = transaction.transfer.first_byte + cdiv(copy.source.bytes(), vreg_bytes);
    local_copies_.notify(transaction, duration(end - current_cycle(*launch_)));
  }
  const std::vector<std::byte>& data = transaction.data;
  return data.empty() ? nullptr : data.data();
}

void DmaEngine::access_local(Transaction& transaction, tlm::tlm_command command) {
  transaction.place = command == tlm::TLM_READ_COMMAND ? transaction.copy.source : transaction.copy.destination;
  transaction.uncut = transaction.copy.uncut_destination;
  transaction.is_block = transaction.copy.is_block;
  transaction.set_command(command);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  (transaction.place.view->space == Space::vmem ? vmem : smem)->b_transport(transaction, delay);
}

void DmaEngine::announce(Transaction& transaction, const Place* in_hbm, bool is_write, Cycles when) {
  const Copy& copy = transaction.copy;
  transaction.transfer = {
      .id = ++launch_->run.transfers,
      .core = core_,
      .instruction = copy.instruction,
      .tensor = in_hbm != nullptr ? in_hbm->view->index : -1,
      .is_write = is_write,
      .uses_vmem = copy.source.view->space == Space::vmem || copy.destination.view->space == Space::vmem,
      .box = in_hbm != nullptr ? in_hbm->box : Box(),
      .bytes = copy.source.bytes(),
      .issued = when};
  tally_->count(transaction.transfer);
  launch_->run.tell_followers(&Listener::transfer_issued, transaction.transfer);
}

// Fetches from an operand that XLA left in VMEM. Only its timing differs, so its values are kept with HBM's tensors.
void DmaEngine::fetch_from_vmem(Transaction& transaction, Cycles when) {
  const Place& place = transaction.copy.source;
  announce(transaction, &place, false, when);
  if (const std::byte* tensor = launch_->run.hbm.contents(chip_of(core_), place.view->index)) {
    transaction.data.resize(place.host_bytes());
    gather(place, tensor, launch_->run.program.tensors[place.view->index].type.dtype, transaction.data.data());
  }
  transaction.transfer.first_byte = when;
  local_copies_.notify(transaction, duration(when + cdiv(place.bytes(), vreg_bytes) - current_cycle(*launch_)));
}

void DmaEngine::send_to_hbm(Transaction& transaction, tlm::tlm_command command, Cycles when) {
  const bool is_write = command == tlm::TLM_WRITE_COMMAND;
  const Place& place = is_write ? transaction.copy.destination : transaction.copy.source;
  announce(transaction, &place, is_write, when);
  transaction.request(command, place, when);
  send(transaction);
}

tlm::tlm_sync_enum DmaEngine::hbm_responded(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                            sc_core::sc_time& /*delay*/) {
  auto& transaction = static_cast<Transaction&>(payload);  // NOLINT(*-static-cast-downcast): only these go to HBM
  if (transaction.place.view == nullptr) {
    close(transaction, 0);
  } else {
    transaction.transfer.first_byte = transaction.first_byte;
    finish(transaction);
  }
  return tlm::TLM_COMPLETED;
}

void DmaEngine::finish_local_copies() {
  while (Transaction* transaction = local_copies_.get_next_transaction()) finish(*transaction);
}

void DmaEngine::finish(Transaction& transaction) {
  const Cycles now = transaction.transfer.finished = current_cycle(*launch_);
  launch_->run.tell_followers(&Listener::transfer_finished, transaction.transfer);
  if (transaction.copy.destination.view->space != Space::hbm) {
    access_local(transaction, tlm::TLM_WRITE_COMMAND);
  } else if (transaction.is_read()) {
    send_to_hbm(transaction, tlm::TLM_WRITE_COMMAND, now);
    return;
  }
  if (transaction.copy.destination.view->space == Space::smem) --filling_smem_;
  close(transaction, transaction.transfer.id);
}

}  // namespace tpusim::sim
