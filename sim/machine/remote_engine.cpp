#include "sim/machine/remote_engine.hpp"

#include <cmath>
#include <utility>

namespace tpusim::sim {

RemoteEngine::RemoteEngine(const sc_core::sc_module_name& name) : sc_module(name) {
  hbm.register_nb_transport_bw(this, &RemoteEngine::hbm_responded);
}

void RemoteEngine::at(Cycles when, Action action) {
  agenda_.at(duration(when + launch_->time_origin), std::move(action));
}

Cycles RemoteEngine::latency(int from_core, int to_core, double hop_us) {
  return std::lround(links->hops_between(chip_of(from_core), chip_of(to_core)) * hop_us * 1e3 *
                     launch_->run.chip.clock_ghz);
}

void RemoteEngine::signal(int from_core, const Counter& counter, int64_t amount, Cycles when) {
  at(when + latency(from_core, counter.core, launch_->run.chip.ici.hop_us), [this, from_core, counter, amount] {
    semaphores[counter.core]->add(counter.semaphore, amount, {0, from_core});
  });
}

const std::byte* RemoteEngine::start(const RemoteCopy& remote, Cycles when) {
  check_in_flight(transactions_.size());
  Transaction& transaction = transactions_.emplace_front();
  transaction.self = transactions_.begin();
  transaction.remote = remote;
  const Copy& copy = remote.copy;
  transaction.send = {++launch_->run.transfers, remote.sent.core,    remote.received.core,
                      copy.instruction,         copy.source.bytes(), when};

  if (copy.source.view->space == Space::hbm) {
    const Chip& chip = launch_->run.chip;
    at(when, [this, &transaction] { access(transaction, tlm::TLM_READ_COMMAND); });
    at(when + std::lround(chip.dma.read_startup_ns * chip.clock_ghz), [this, &transaction] { depart(transaction); });
    return nullptr;
  }
  access(transaction, tlm::TLM_READ_COMMAND);
  may_write(transaction);
  at(when, [this, &transaction] { depart(transaction); });
  const std::vector<std::byte>& data = transaction.data;
  return data.empty() ? nullptr : data.data();
}

bool RemoteEngine::access(Transaction& transaction, tlm::tlm_command command) {
  const Copy& copy = transaction.remote.copy;
  const bool is_write = command == tlm::TLM_WRITE_COMMAND;
  const int core = is_write ? transaction.send.target_core : transaction.send.core;
  transaction.uncut = copy.uncut_destination;
  const Place& place = transaction.place = is_write ? copy.destination : copy.source;
  transaction.set_command(command);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  if (place.view->space != Space::hbm) {
    (place.view->space == Space::vmem ? vmem : smem)[core]->transport(transaction, delay);
    return true;
  }
  transaction.in_hbm = {.id = ++launch_->run.transfers,
                        .core = core,
                        .instruction = copy.instruction,
                        .tensor = place.view->index,
                        .is_write = is_write,
                        .uses_vmem = false,
                        .box = place.box,
                        .bytes = place.bytes(),
                        .issued = current_cycle(*launch_)};
  transaction.request(command, place, transaction.in_hbm.issued);
  launch_->tallies[core].count(transaction.in_hbm);
  launch_->run.tell_followers(&Listener::transfer_issued, transaction.in_hbm);
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  hbm[chip_of(core)]->nb_transport_fw(transaction, phase, delay);
  return false;
}

void RemoteEngine::depart(Transaction& transaction) {
  const Send& send = transaction.send;
  const auto cycle_at = [this](const sc_core::sc_time& time) {
    return static_cast<Cycles>(time.value()) - launch_->time_origin;
  };
  const auto arrives = [this, &transaction](Cycles last_byte) {
    at(last_byte, [this, &transaction] { may_finish(transaction); });
    may_write(transaction);
  };
  if (chip_of(send.core) == chip_of(send.target_core)) {
    arrives(current_cycle(*launch_) + local_startup(launch_->run.chip) + cdiv(send.bytes, vreg_bytes));
    return;
  }
  const auto passes = [this, &send, cycle_at](const Hop& hop, const Link::Passage& passage) {
    launch_->run.tell(&Listener::link_used, send,
                      LinkUse{hop.from, hop.to, cycle_at(passage.began), cycle_at(passage.ended)});
  };
  links->send(chip_of(send.core), chip_of(send.target_core),
              {static_cast<double>(send.bytes), passes,
               [=](const sc_core::sc_time& last_byte) { arrives(cycle_at(last_byte)); }});
}

void RemoteEngine::may_write(Transaction& transaction) {
  if (--transaction.until_writing == 0 && access(transaction, tlm::TLM_WRITE_COMMAND)) may_finish(transaction);
}

tlm::tlm_sync_enum RemoteEngine::hbm_responded(int /*chip*/, tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& /*phase*/, sc_core::sc_time& /*delay*/) {
  auto& transaction = static_cast<Transaction&>(payload);  // NOLINT(*-static-cast-downcast): only these go to HBM
  transaction.in_hbm.first_byte = transaction.first_byte;
  transaction.in_hbm.finished = current_cycle(*launch_);
  launch_->run.tell_followers(&Listener::transfer_finished, transaction.in_hbm);
  transaction.is_read() ? may_write(transaction) : may_finish(transaction);
  return tlm::TLM_COMPLETED;
}

void RemoteEngine::may_finish(Transaction& transaction) {
  if (--transaction.until_finished > 0) return;
  Send& send = transaction.send;
  send.finished = current_cycle(*launch_);
  launch_->run.tell(&Listener::send_finished, send);
  const RemoteCopy& remote = transaction.remote;
  semaphores[send.target_core]->add(remote.received.semaphore, remote.copy.signalled_bytes, {send.id, send.core});
  const Cycles way_back = latency(send.target_core, send.core, launch_->run.chip.ici.acknowledgement_us);
  at(send.finished + way_back, [this, &send, &remote, self = transaction.self] {
    semaphores[send.core]->add(remote.sent.semaphore, remote.copy.signalled_bytes, {send.id, send.target_core});
    transactions_.erase(self);
  });
}

}  // namespace tpusim::sim
