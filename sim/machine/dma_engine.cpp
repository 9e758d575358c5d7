#include "sim/machine/dma_engine.hpp"

#include <cmath>

#include "sim/state/tile_access.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

constexpr size_t max_in_flight = 200'000;
constexpr int64_t max_semaphores = 1 << 20;

}  // namespace

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, int core) : sc_module(name), core_(core) {
  hbm.register_nb_transport_bw(this, &DmaEngine::hbm_responded);
  SC_METHOD(finish_local_copies);
  sensitive << local_copies_.get_event();
  dont_initialize();
}

void DmaEngine::launch(const Launch& launch) {
  launch_ = &launch;
  transactions_.clear();
  idle_.clear();
  first_semaphore_.clear();
  int64_t count = 0;
  for (const Buffer& buffer : launch.stage.buffers) {
    first_semaphore_.push_back(static_cast<int>(count));
    if (buffer.space == Space::semaphore) count += element_count(buffer.type.shape);
    if (count > max_semaphores) refuse("a stage may have {} semaphores; make {} smaller", max_semaphores, buffer.name);
  }
  semaphores_.assign(count, {});
}

int DmaEngine::semaphore_at(const Place& place) const {
  return first_semaphore_[place.view->index] + static_cast<int>(place.first_element());
}

const std::byte* DmaEngine::start(const Copy& copy, Cycles when) {
  if (idle_.empty()) {
    if (transactions_.size() == max_in_flight)
      fault("runaway: {} DMAs are in flight, and nothing waits for them", max_in_flight);
    idle_.push_back(transactions_.emplace_back(std::make_unique<Transaction>()).get());
  }
  Transaction& transaction = *idle_.back();
  idle_.pop_back();
  transaction.copy = copy;
  transaction.descriptor().data.clear();
  semaphores_[copy.semaphore].promised += copy.signalled_bytes;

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
    // Within the core, a copy starts up as a write does and then moves a vreg a cycle.
    const Chip& chip = launch_->run.chip;
    announce(transaction, nullptr, false, when);
    transaction.transfer.first_byte = when + std::lround(chip.dma.write_startup_ns * chip.clock_ghz);
    const Cycles end = transaction.transfer.first_byte + cdiv(copy.source.bytes(), vreg_bytes);
    local_copies_.notify(transaction, duration(end - current_cycle(*launch_)));
  }
  const std::vector<std::byte>& data = transaction.descriptor().data;
  return data.empty() ? nullptr : data.data();
}

int64_t DmaEngine::take(int semaphore, int64_t bytes) {
  Semaphore& counted = semaphores_[semaphore];
  if (counted.held < bytes) {
    awaited_ = &counted;
    awaited_bytes_ = bytes;
    sc_core::wait(arrived_);
  }
  counted.held -= bytes;
  counted.promised -= bytes;
  return counted.last_transfer;
}

void DmaEngine::access_local(Transaction& transaction, tlm::tlm_command command) {
  Descriptor& descriptor = transaction.descriptor();
  descriptor.place = command == tlm::TLM_READ_COMMAND ? transaction.copy.source : transaction.copy.destination;
  descriptor.uncut = transaction.copy.uncut_destination;
  descriptor.is_block = transaction.copy.is_block;
  transaction.set_command(command);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  (descriptor.place.view->space == Space::vmem ? vmem : smem)->b_transport(transaction, delay);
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
  launch_->run.tell(&Listener::transfer_issued, transaction.transfer);
}

// Fetches from an operand that XLA left in VMEM. Only its timing differs, so its values are kept with HBM's tensors.
void DmaEngine::fetch_from_vmem(Transaction& transaction, Cycles when) {
  Descriptor& descriptor = transaction.descriptor();
  const Place& place = transaction.copy.source;
  announce(transaction, &place, false, when);
  if (const std::byte* tensor = launch_->run.tensors[place.view->index]) {
    descriptor.data.resize(place.host_bytes());
    gather(place, tensor, launch_->run.program.tensors[place.view->index].type.dtype, descriptor.data.data());
  }
  transaction.transfer.first_byte = when;
  local_copies_.notify(transaction, duration(when + cdiv(place.bytes(), vreg_bytes) - current_cycle(*launch_)));
}

void DmaEngine::send_to_hbm(Transaction& transaction, tlm::tlm_command command, Cycles when) {
  const bool is_write = command == tlm::TLM_WRITE_COMMAND;
  const Place& place = transaction.descriptor().place =
      is_write ? transaction.copy.destination : transaction.copy.source;
  announce(transaction, &place, is_write, when);
  transaction.set_command(command);
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = duration(when - current_cycle(*launch_));
  hbm->nb_transport_fw(transaction, phase, delay);
}

tlm::tlm_sync_enum DmaEngine::hbm_responded(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                            sc_core::sc_time& /*delay*/) {
  auto& transaction = static_cast<Transaction&>(payload);  // NOLINT(*-static-cast-downcast): only these go to HBM
  transaction.transfer.first_byte = transaction.descriptor().first_byte;
  finish(transaction);
  return tlm::TLM_COMPLETED;
}

void DmaEngine::finish_local_copies() {
  while (Transaction* transaction = local_copies_.get_next_transaction()) finish(*transaction);
}

void DmaEngine::finish(Transaction& transaction) {
  const Cycles now = transaction.transfer.finished = current_cycle(*launch_);
  launch_->run.tell(&Listener::transfer_finished, transaction.transfer);
  if (transaction.copy.destination.view->space != Space::hbm) {
    access_local(transaction, tlm::TLM_WRITE_COMMAND);
  } else if (transaction.is_read()) {
    send_to_hbm(transaction, tlm::TLM_WRITE_COMMAND, now);
    return;
  }
  Semaphore& semaphore = semaphores_[transaction.copy.semaphore];
  semaphore.held += transaction.copy.signalled_bytes;
  semaphore.last_transfer = transaction.transfer.id;
  idle_.push_back(&transaction);
  if (awaited_ == &semaphore && semaphore.held >= awaited_bytes_) {
    awaited_ = nullptr;
    arrived_.notify();
  }
}

}  // namespace tpusim::sim
