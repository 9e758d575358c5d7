#include "sim/machine/hbm.hpp"

#include <algorithm>
#include <cmath>

#include "sim/state/tile_access.hpp"

namespace tpusim::sim {

Hbm::Hbm(const sc_core::sc_module_name& name, int chip) : sc_module(name), chip_(chip) {
  socket.register_nb_transport_fw(this, &Hbm::accept);
  SC_METHOD(serve);
  sensitive << changed_;
  dont_initialize();
}

void Hbm::launch(const Launch& launch) {
  launch_ = &launch;
  served_until_ = 0;
  read_surplus_ = 0;
  latest_arrival_ = {};
}

bool Hbm::arrives_later(const Request& one, const Request& other) {
  return std::tie(one.arrival, one.order) > std::tie(other.arrival, other.order);
}

double Hbm::startup_cycles(const Place& place, bool is_write) const {
  // A transfer of this size has an even chance of meeting a busy bank, by the measured curve of time against size.
  constexpr double even_chance_bytes = 64 << 10;
  const Chip& chip = launch_->run.chip;
  const auto bytes = static_cast<double>(place.bytes());
  const double stalled_ns = chip.hbm.refresh_ns * bytes / (bytes + even_chance_bytes);
  return ((is_write ? chip.dma.write_startup_ns : chip.dma.read_startup_ns) + stalled_ns) * chip.clock_ghz;
}

double Hbm::cycles_to_move(const Place& place, bool is_write) {
  const Chip& chip = launch_->run.chip;
  const int64_t bytes = place.bytes();
  const int64_t mixed = std::clamp<int64_t>(is_write ? read_surplus_ : -read_surplus_, 0, bytes);
  read_surplus_ += is_write ? -bytes : bytes;
  const double efficiency = is_write ? chip.hbm.write_efficiency : chip.hbm.read_efficiency;
  const double peak_bytes = static_cast<double>(bytes) / efficiency + static_cast<double>(mixed) * chip.hbm.turnaround;
  return peak_bytes / chip.hbm_bytes_per_cycle() +
         static_cast<double>(count_pieces(place) - 1) * chip.hbm.piece_ns * chip.clock_ghz;
}

tlm::tlm_sync_enum Hbm::accept(int core, tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                               sc_core::sc_time& delay) {
  const bool is_write = payload.is_write();
  Descriptor& descriptor = *payload.get_extension<Descriptor>();
  const double work = cycles_to_move(descriptor.place, is_write);
  const Cycles issued = current_cycle(*launch_) + static_cast<Cycles>(delay.value());
  descriptor.first_byte = -1;

  // A small transfer does not overtake an earlier one of its core.
  double& arrival = latest_arrival_[core][is_write ? 1 : 0];
  arrival = std::max(arrival, static_cast<double>(issued) + startup_cycles(descriptor.place, is_write));
  Queue& queue = queues_[is_write ? 1 : 0];
  queue.push_back({arrival, ++accepted_, work, core, &payload});
  std::ranges::push_heap(queue, arrives_later);
  if (queue.front().order == accepted_) changed_.notify(sc_core::SC_ZERO_TIME);
  return tlm::TLM_ACCEPTED;
}

// The request that starts first runs alone until the other queue's starts, and from then on at half speed.
Hbm::Completion Hbm::next_completion() const {
  const auto start = [&](size_t queue) {
    return queues_[queue].empty() ? HUGE_VAL : std::max(served_until_, queues_[queue].front().arrival);
  };
  const size_t early = start(0) <= start(1) ? 0 : 1;
  const size_t late = 1 - early;
  const double early_work = queues_[early].front().work;
  const double alone = start(late) - start(early);
  if (early_work <= alone) return {start(early) + early_work, early, 0};
  const double late_work = queues_[late].front().work;
  if (early_work - alone <= late_work) return {start(late) + 2 * (early_work - alone), early, early_work - alone};
  return {start(late) + 2 * late_work, late, alone + late_work};
}

void Hbm::serve() {
  const Cycles now = current_cycle(*launch_);
  while (!queues_[0].empty() || !queues_[1].empty()) {
    const Completion next = next_completion();
    if (const auto due = static_cast<Cycles>(std::ceil(next.time)); due > now) {
      changed_.notify(duration(due - now));
      return;
    }
    for (const Queue& queue : queues_) {
      if (queue.empty() || queue.front().arrival > next.time) continue;
      Cycles& first_byte = queue.front().payload->get_extension<Descriptor>()->first_byte;
      if (first_byte < 0) first_byte = static_cast<Cycles>(std::max(served_until_, queue.front().arrival));
    }
    served_until_ = next.time;
    if (next.other_progress > 0) queues_[1 - next.queue].front().work -= next.other_progress;
    Queue& queue = queues_[next.queue];
    const Request finished = queue.front();
    std::ranges::pop_heap(queue, arrives_later);
    queue.pop_back();
    respond(finished);
  }
}

void Hbm::respond(const Request& request) {
  tlm::tlm_generic_payload& payload = *request.payload;
  Descriptor& descriptor = *payload.get_extension<Descriptor>();
  if (std::byte* const tensor = launch_->run.hbm.contents(chip_, descriptor.place.view->index)) {
    const DType stored = launch_->run.program.tensors[descriptor.place.view->index].type.dtype;
    if (payload.is_read()) {
      descriptor.data.resize(descriptor.place.host_bytes());
      gather(descriptor.place, tensor, stored, descriptor.data.data());
    } else if (!descriptor.data.empty()) {
      scatter(descriptor.place, descriptor.data.data(), tensor, stored);
    }
  }
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  socket[request.core]->nb_transport_bw(payload, phase, delay);
}

}  // namespace tpusim::sim
