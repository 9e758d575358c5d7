// What each core did that another core can feel: its uses of semaphores, and its accesses to memory that is shared.
// The log holds no order between cores, so whatever is concluded from it holds for any timing.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/checker/sharing.hpp"
#include "sim/state/copy.hpp"
#include "sim/state/moment.hpp"

namespace tpusim::sim {

class ExchangeLog {
 public:
  // Where in its code a core was.
  struct Origin {
    int core = 0;
    int position = 0;
    int grid_step = 0;  // into the core's `grid_steps`
    Cycles cycle = 0;
  };

  // A core adds to a semaphore, by a signal or a DMA, or takes from one of its own.
  struct Step {
    int tally = 0;
    int stream = -1;  // -1 for taking
    int64_t amount = 0;
    int64_t total = 0;  // with all that the stream added, or the core took, before
    Origin origin;
    // Of a DMA that reads this core's memory: a step before which it has ended, if DMAs end in the order of their
    // starts. That is taken of all the core's local ones, and of its remote ones on one semaphore. Nothing promises it.
    int presumed_end = std::numeric_limits<int>::max();

    [[nodiscard]] bool takes() const { return stream < 0; }
  };

  // One semaphore of one core.
  struct Tally {
    Counter counter;
    int64_t taken = 0;
    std::vector<int> streams;
  };

  // What reaches one semaphore in order: the signals of one core, or its DMAs of one kind.
  struct Stream {
    int core = 0;
    int64_t added = 0;
    std::vector<int> steps;  // of that core
  };

  struct Access {
    Place place;
    bool is_write = false;
    bool is_dma = false;
    int step = 0;  // of its core: a DMA's own, or the one that follows a load or store
    Origin origin;
  };

  struct Core {
    std::vector<Step> steps;
    std::vector<std::vector<int32_t>> grid_steps;
  };

  // `sharing` must outlive it.
  ExchangeLog(const Sharing& sharing, int chips);

  void accessed(const Moment& at, const Place& place, bool is_write);
  void copied(const Moment& at, const Copy& copy, const Counter& counter);
  void sent(const Moment& at, const RemoteCopy& remote);
  void signalled(const Moment& at, const Counter& counter, int64_t amount);
  void took(const Moment& at, const Counter& counter, int64_t amount);

  [[nodiscard]] const std::vector<Core>& cores() const { return cores_; }
  [[nodiscard]] const std::vector<Tally>& tallies() const { return tallies_; }
  [[nodiscard]] const std::vector<Stream>& streams() const { return streams_; }
  // By the core whose memory it is, which for HBM is its chip's first, and then by Sharing::memory_of().
  using Memory = std::pair<int, size_t>;
  [[nodiscard]] const std::map<Memory, std::vector<Access>>& accesses() const { return accesses_; }
  [[nodiscard]] Moment moment_of(const Origin& origin) const;

 private:
  // What decides whether two additions by one core keep their order.
  struct Kind {
    bool is_dma = false;
    bool from_hbm = false;
    bool to_hbm = false;
    int remote_core = -1;  // of a remote DMA's target
    auto operator<=>(const Kind&) const = default;
  };

  // One of a core's own DMAs that its waits have not yet covered.
  struct Unclaimed {
    int64_t bytes = 0;
    int step = 0;  // its own, or else the one that follows it
    bool is_remote = false;
  };

  struct Pending {
    std::map<int, std::deque<Unclaimed>> by_semaphore;
    std::deque<int> local_steps;  // those without a presumed end
  };

  void presume_ends(int core, int semaphore, int64_t bytes);
  Origin origin_of(const Moment& at);
  int tally_of(const Counter& counter);
  // Returns the step.
  int add(const Moment& at, const Counter& counter, const Kind& kind, int64_t amount);
  void note(int owner, const Access& access);

  const Sharing& sharing_;
  std::vector<Core> cores_;
  std::vector<Pending> pending_;  // by core
  std::vector<Tally> tallies_;
  std::vector<Stream> streams_;
  std::map<Memory, std::vector<Access>> accesses_;
  std::map<std::pair<int, int>, int> tally_numbers_;          // by core and semaphore
  std::map<std::tuple<int, int, Kind>, int> stream_numbers_;  // by tally, core and kind
  std::map<std::pair<int, int>, std::pair<int, Box>>
      latest_;  // by core and instruction: the step and box of its last access
};

}  // namespace tpusim::sim
