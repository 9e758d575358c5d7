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

void Hbm::launch(Launch& launch) {
  launch_ = &launch;
  last_prices_ = {};
  queues_ = {};
  served_until_ = 0;
  read_surplus_ = 0;
}

Hbm::Price Hbm::price_of(int64_t bytes, int64_t pieces, int64_t mixed_bytes, bool is_write) const {
  // A transfer of this size has an even chance of meeting a busy bank, by the measured curve of time against size.
  constexpr double even_chance_bytes = 64 << 10;
  const Chip& chip = launch_->run.chip;
  const auto size = static_cast<double>(bytes);
  const double stalled_ns = chip.hbm.refresh_ns * size / (size + even_chance_bytes);
  const double startup_ns = (is_write ? chip.dma.write_startup_ns : chip.dma.read_startup_ns) + stalled_ns;

  const double efficiency = is_write ? chip.hbm.write_efficiency : chip.hbm.read_efficiency;
  const double peak_bytes = size / efficiency + static_cast<double>(mixed_bytes) * chip.hbm.turnaround;
  const double work =
      peak_bytes / chip.hbm_bytes_per_cycle() + static_cast<double>(pieces - 1) * chip.hbm.piece_ns * chip.clock_ghz;
  return {bytes, pieces, mixed_bytes, startup_ns * chip.clock_ghz, work};
}

tlm::tlm_sync_enum Hbm::accept(int source, tlm::tlm_generic_payload& generic, tlm::tlm_phase& /*phase*/,
                               sc_core::sc_time& /*delay*/) {
  Payload& payload = Payload::of(generic);
  const bool is_write = payload.is_write();
  const int64_t mixed_bytes = std::clamp<int64_t>(is_write ? read_surplus_ : -read_surplus_, 0, payload.bytes);
  read_surplus_ += is_write ? -payload.bytes : payload.bytes;
  Price& price = last_prices_[is_write ? 1 : 0];
  if (price.bytes != payload.bytes || price.pieces != payload.pieces || price.mixed_bytes != mixed_bytes)
    price = price_of(payload.bytes, payload.pieces, mixed_bytes, is_write);

  payload.first_byte = -1;
  const double arrival = static_cast<double>(payload.issued) + price.startup;
  const bool is_first = queues_[is_write ? 1 : 0].push(source, arrival, price.work, payload);
  if (is_first && !launch_->is_lone_core) changed_.notify(sc_core::SC_ZERO_TIME);
  return tlm::TLM_ACCEPTED;
}

// The request that starts first runs alone until the other queue's starts, and from then on at half speed.
inline Hbm::Completion Hbm::next_completion() const {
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

template <typename MayLeap>
Cycles Hbm::serve_while(const MayLeap& may_leap) {
  Cycles now = current_cycle(*launch_);
  while (!queues_[0].empty() || !queues_[1].empty()) {
    const Completion next = next_completion();
    if (next.time > static_cast<double>(now)) {
      const Cycles ahead = static_cast<Cycles>(std::ceil(next.time)) - now;
      if (!may_leap()) return ahead;
      launch_->time_origin -= ahead;
      now += ahead;
    }
    complete(next);
  }
  return 0;
}

void Hbm::run_until(const int64_t& count, int64_t amount) {
  serve_while([&] { return count < amount; });
}

void Hbm::serve() {
  const Cycles ahead =
      serve_while([this] { return launch_->hbm_leaps && !sc_core::sc_pending_activity_at_current_time(); });
  if (ahead > 0) changed_.notify(duration(ahead));
}

inline void Hbm::complete(const Completion& completion) {
  for (const RequestQueue& queue : queues_) {
    if (queue.empty() || queue.front().arrival > completion.time) continue;
    Cycles& first_byte = queue.front().payload->first_byte;
    if (first_byte < 0) first_byte = static_cast<Cycles>(std::max(served_until_, queue.front().arrival));
  }
  served_until_ = completion.time;
  if (completion.other_progress > 0) queues_[1 - completion.queue].front().work -= completion.other_progress;
  RequestQueue& queue = queues_[completion.queue];
  Payload& payload = *queue.front().payload;
  const int source = queue.source_of_front();
  queue.pop();

  if (payload.place.view != nullptr) move_values(payload);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  socket[source]->nb_transport_bw(payload, phase, delay);
}

void Hbm::move_values(Payload& payload) const {
  const Place& place = payload.place;
  std::byte* const tensor = launch_->run.hbm.contents(chip_, place.view->index);
  if (tensor == nullptr) return;
  const DType stored = launch_->run.program.tensors[place.view->index].type.dtype;
  if (payload.is_read()) {
    payload.data.resize(place.host_bytes());
    gather(place, tensor, stored, payload.data.data());
  } else if (!payload.data.empty()) {
    scatter(place, payload.data.data(), tensor, stored);
  }
}

}  // namespace tpusim::sim
