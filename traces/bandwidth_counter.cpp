#include "traces/bandwidth_counter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tpusim::traces {

void BandwidthCounter::finished(const sim::Transfer& transfer, bool is_recorded) {
  if (const auto entry = in_flight_.find(transfer.issued); entry != in_flight_.end()) in_flight_.erase(entry);
  if (is_recorded && transfer.tensor >= 0) {
    // Rounded to cycles, a transfer seems to start before the one ahead of it ends, or to take no time at all.
    std::deque<Flow>& flows = (transfer.is_write ? writes_ : reads_).flows;
    const Cycles start = std::max(transfer.first_byte, flows.empty() ? 0 : flows.back().end);
    if (start < transfer.finished) {
      flows.push_back({start, transfer.finished, transfer.bytes});
    } else if (!flows.empty()) {
      flows.back().bytes += transfer.bytes;
    }
  }
  flush(in_flight_.empty() ? transfer.finished : std::min(transfer.finished, *in_flight_.begin()));
}

void BandwidthCounter::flush(Cycles cycle) {
  rate_flows(reads_, writes_, cycle);
  rate_flows(writes_, reads_, cycle);
  for (const Direction* direction : {&reads_, &writes_}) {
    if (direction->rated < direction->flows.size()) cycle = std::min(cycle, direction->flows[direction->rated].start);
  }
  write_samples(cycle);
  for (Direction* direction : {&reads_, &writes_}) {
    for (; direction->rated > 0 && direction->flows.front().end < cycle; --direction->rated)
      direction->flows.pop_front();
  }
}

void BandwidthCounter::rate_flows(Direction& own, const Direction& other, Cycles until) const {
  for (; own.rated < own.flows.size() && own.flows[own.rated].end < until; ++own.rated) {
    const Flow& flow = own.flows[own.rated];
    Cycles shared = 0;
    for (const Flow& rival : other.flows) {
      shared += std::max<Cycles>(std::min(flow.end, rival.end) - std::max(flow.start, rival.start), 0);
    }
    const double cycles_alone = static_cast<double>(flow.end - flow.start) - static_cast<double>(shared) / 2;
    own.rates[flow.start] = static_cast<double>(flow.bytes) * clock_ghz_ / cycles_alone;
    own.rates[flow.end] = 0;
  }
}

void BandwidthCounter::write_samples(Cycles until) {
  const auto next_change = [&](const Direction& direction) {
    return direction.rates.empty() ? until : direction.rates.begin()->first;
  };
  for (Cycles now = 0; (now = std::min(next_change(reads_), next_change(writes_))) < until;) {
    for (Direction* direction : {&reads_, &writes_}) {
      if (const auto change = direction->rates.extract(now)) direction->rate = change.mapped();
    }
    const double share = reads_.rate > 0 && writes_.rate > 0 ? 0.5 : 1;
    file_.counter(
        process_, "HBM GB/s", now,
        fmt::format(R"("read":{},"write":{})", std::llround(share * reads_.rate), std::llround(share * writes_.rate)));
  }
}

}  // namespace tpusim::traces
