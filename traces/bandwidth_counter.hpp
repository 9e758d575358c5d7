// The counter of HBM bandwidth. Each transfer counts at its mean rate, from its first byte to its last.
#pragma once

#include <array>
#include <map>
#include <set>

#include "sim/events.hpp"
#include "traces/trace_file.hpp"

namespace tpusim::traces {

class BandwidthCounter {
 public:
  BandwidthCounter(TraceFile& file, int process, double clock_ghz)
      : file_(file), process_(process), clock_ghz_(clock_ghz) {}

  void issued(const sim::Transfer& transfer) { in_flight_.insert(transfer.issued); }
  void finished(const sim::Transfer& transfer, bool is_recorded);
  // Writes the changes before `cycle`.
  void flush(Cycles cycle);

 private:
  using Rates = std::array<double, 2>;  // read and write, in GB/s

  TraceFile& file_;
  int process_;
  double clock_ghz_;
  // A rate is known only once its transfer ends, so changes are held until nothing in flight can add to them.
  std::multiset<Cycles> in_flight_;
  std::map<Cycles, Rates> changes_;
  Rates rates_{};
  std::array<Cycles, 2> last_finished_{};
};

}  // namespace tpusim::traces
