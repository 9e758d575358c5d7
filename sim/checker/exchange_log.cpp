#include "sim/checker/exchange_log.hpp"

namespace tpusim::sim {
namespace {

bool is_in_hbm(const Place& place) { return place.view->space == Space::hbm; }

}  // namespace

ExchangeLog::ExchangeLog(const Sharing& sharing, int chips)
    : sharing_(sharing), cores_(core_number(chips, 0)), pending_(cores_.size()) {}

ExchangeLog::Origin ExchangeLog::origin_of(const Moment& at) {
  std::vector<std::vector<int32_t>>& grid_steps = cores_[at.core].grid_steps;
  if (grid_steps.empty() || grid_steps.back() != at.step) grid_steps.push_back(at.step);
  return {at.core, at.position, static_cast<int>(grid_steps.size()) - 1, at.cycle()};
}

Moment ExchangeLog::moment_of(const Origin& origin) const {
  return {origin.core, origin.position, cores_[origin.core].grid_steps[origin.grid_step], origin.cycle};
}

int ExchangeLog::tally_of(const Counter& counter) {
  const auto [known, is_new] = tally_numbers_.try_emplace({counter.core, counter.semaphore}, tallies_.size());
  if (is_new) tallies_.push_back({counter});
  return known->second;
}

int ExchangeLog::add(const Moment& at, const Counter& counter, const Kind& kind, int64_t amount) {
  const int tally = tally_of(counter);
  const auto [known, is_new] = stream_numbers_.try_emplace({tally, at.core, kind}, streams_.size());
  if (is_new) {
    streams_.push_back({at.core});
    tallies_[tally].streams.push_back(known->second);
  }
  Stream& stream = streams_[known->second];
  std::vector<Step>& steps = cores_[at.core].steps;
  stream.steps.push_back(static_cast<int>(steps.size()));
  steps.push_back({tally, known->second, amount, stream.added += amount, origin_of(at)});
  return stream.steps.back();
}

void ExchangeLog::note(int owner, const Access& access) {
  if (!sharing_.is_watched(*access.place.view)) return;
  if (is_in_hbm(access.place)) owner = core_number(chip_of(owner), 0);
  accesses_[{owner, sharing_.memory_of(*access.place.view)}].push_back(access);
}

void ExchangeLog::accessed(const Moment& at, const Place& place, bool is_write) {
  if (!sharing_.is_watched(*place.view)) return;
  // A loop may repeat an access many times between two steps, and one stands for all.
  const std::pair now(static_cast<int>(cores_[at.core].steps.size()), place.box);
  if (std::exchange(latest_[{at.core, at.position}], now) == now && place.box.rank > 0) return;
  note(at.core, {place, is_write, false, now.first, origin_of(at)});
}

void ExchangeLog::copied(const Moment& at, const Copy& copy, const Counter& counter) {
  const int step = static_cast<int>(cores_[at.core].steps.size());
  pending_[at.core].by_semaphore[counter.semaphore].push_back({copy.signalled_bytes, step});
  if (!sharing_.is_followed(*counter.place.view)) return;
  pending_[at.core].local_steps.push_back(step);
  add(at, counter, {true, is_in_hbm(copy.source), is_in_hbm(copy.destination)}, copy.signalled_bytes);
  note(at.core, {copy.source, false, true, step, origin_of(at)});
  note(at.core, {copy.destination, true, true, step, origin_of(at)});
}

void ExchangeLog::sent(const Moment& at, const RemoteCopy& remote) {
  const Copy& copy = remote.copy;
  const Kind kind{true, is_in_hbm(copy.source), is_in_hbm(copy.destination), remote.received.core};
  const int departure = add(at, remote.sent, kind, copy.signalled_bytes);
  pending_[at.core].by_semaphore[remote.sent.semaphore].push_back({copy.signalled_bytes, departure, true});
  note(at.core, {copy.source, false, true, departure, origin_of(at)});
  const int arrival = add(at, remote.received, kind, copy.signalled_bytes);
  note(remote.received.core, {copy.destination, true, true, arrival, origin_of(at)});
}

void ExchangeLog::signalled(const Moment& at, const Counter& counter, int64_t amount) { add(at, counter, {}, amount); }

void ExchangeLog::presume_ends(int core, int semaphore, int64_t bytes) {
  std::vector<Step>& steps = cores_[core].steps;
  std::deque<int>& local = pending_[core].local_steps;
  const int now = static_cast<int>(steps.size());
  for (std::deque<Unclaimed>& dmas = pending_[core].by_semaphore[semaphore]; !dmas.empty(); dmas.pop_front()) {
    Unclaimed& oldest = dmas.front();
    if (oldest.bytes > bytes) {
      oldest.bytes -= bytes;
      return;
    }
    bytes -= oldest.bytes;
    if (oldest.is_remote) steps[oldest.step].presumed_end = now;
    for (; !oldest.is_remote && !local.empty() && local.front() < oldest.step; local.pop_front())
      steps[local.front()].presumed_end = now;
  }
}

void ExchangeLog::took(const Moment& at, const Counter& counter, int64_t amount) {
  presume_ends(at.core, counter.semaphore, amount);
  if (!sharing_.is_followed(*counter.place.view)) return;
  const int tally = tally_of(counter);
  cores_[at.core].steps.push_back({tally, -1, amount, tallies_[tally].taken += amount, origin_of(at)});
}

}  // namespace tpusim::sim
