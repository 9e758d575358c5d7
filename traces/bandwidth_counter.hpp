// The counter of HBM bandwidth. HBM serves one read and one write at a time, each at half speed while both run.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "sim/events.hpp"
#include "traces/trace_file.hpp"

namespace tpusim::traces {

class BandwidthCounter {
 public:
  // The file must outlive the counter.
  BandwidthCounter(TraceFile& file, int process, double clock_ghz)
      : file_(file), process_(process), clock_ghz_(clock_ghz) {}

  void issued(const sim::Transfer& transfer) { in_flight_.insert(transfer.issued); }
  void finished(const sim::Transfer& transfer, bool is_recorded);
  // Writes all that follows from the transfers so far, given that no other moves a byte before `cycle`.
  void flush(Cycles cycle);

 private:
  struct Flow {
    Cycles start = 0;
    Cycles end = 0;
    int64_t bytes = 0;
  };

  // A rate is known only once the transfer and all that overlap it have ended, so flows are held until then.
  struct Direction {
    std::deque<Flow> flows;
    size_t rated = 0;                // how many of `flows`
    std::map<Cycles, double> rates;  // from each cycle on, in GB/s if it ran alone
    double rate = 0;                 // the one written last
  };

  void rate_flows(Direction& own, const Direction& other, Cycles until) const;
  void write_samples(Cycles until);

  TraceFile& file_;
  int process_;
  double clock_ghz_;
  std::multiset<Cycles> in_flight_;  // when each was issued
  Direction reads_;
  Direction writes_;
};

}  // namespace tpusim::traces
