#include "traces/bandwidth_counter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tpusim::traces {

void BandwidthCounter::finished(const sim::Transfer& transfer, bool is_recorded) {
  if (const auto entry = in_flight_.find(transfer.issued); entry != in_flight_.end()) in_flight_.erase(entry);
  if (is_recorded && transfer.tensor >= 0 && transfer.finished > transfer.first_byte) {
    // Rounded to cycles, a transfer seems to start before the one ahead of it ends, which would double the rate.
    const size_t direction = transfer.is_write ? 1 : 0;
    const Cycles ahead = std::exchange(last_finished_[direction], transfer.finished);
    const Cycles start = std::clamp(ahead, transfer.first_byte, transfer.finished - 1);
    const double rate =
        static_cast<double>(transfer.bytes) * clock_ghz_ / static_cast<double>(transfer.finished - start);
    changes_[start][direction] += rate;
    changes_[transfer.finished][direction] -= rate;
  }
  flush(in_flight_.empty() ? transfer.finished : std::min(transfer.finished, *in_flight_.begin()));
}

void BandwidthCounter::flush(Cycles cycle) {
  for (auto change = changes_.begin(); change != changes_.end() && change->first < cycle;
       change = changes_.erase(change)) {
    rates_[0] += change->second[0];
    rates_[1] += change->second[1];
    file_.counter(process_, "HBM GB/s", change->first,
                  fmt::format(R"("read":{},"write":{})", std::llround(rates_[0]), std::llround(rates_[1])));
  }
}

}  // namespace tpusim::traces
