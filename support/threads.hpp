// Loops whose pieces may run on several threads.
//
//   const Threads threads(wanted_threads());
//   in_parallel(heads, [&](int64_t head) { ... });
//
// Each piece must write only what is its own, and a loop must be cut up by its sizes alone. Results then do not depend
// on the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>

namespace tpusim {

// How many cores this process may run on.
int usable_cores();
// The environment's TPUSIM_THREADS, or else one for each usable core, up to 8. Refuses a setting that is no count.
int wanted_threads();
// For a process that has only a share of the cores, as its siblings use the others. TPUSIM_THREADS still wins.
void limit_usable_cores(int cores);

// While this exists, loops may use `count` threads, the caller's included. Without one they run on the caller alone.
// The others start when there is work for them, sleep when there is none, and end with this. So fork only after that.
// A process has one at a time, which must outlive its loops.
class Threads {
 public:
  explicit Threads(int count);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();
};

// Calls work(0) to work(count - 1). Idle threads begin at once, while the caller may do something else.
class ParallelLoop {
 public:
  using Work = std::function<void(int64_t index)>;

  // `bytes_each` is the memory that one call takes. Other threads help only while that adds up to little.
  ParallelLoop(int64_t count, Work work, int64_t bytes_each = 0);
  ParallelLoop(const ParallelLoop&) = delete;
  ParallelLoop& operator=(const ParallelLoop&) = delete;
  // Waits for the calls that have begun, and drops the rest.
  ~ParallelLoop();

  // Joins in until all calls have ended. If any throw, so does this, as the one with the lowest index did.
  void finish();

 private:
  friend class ThreadPool;

  int64_t count_;  // after a failure, the failed index
  Work work_;
  int64_t bytes_each_;
  const ParallelLoop* outer_ = nullptr;  // the loop in whose work this one runs
  int64_t begun_ = 0;
  int64_t running_ = 0;
  std::exception_ptr failure_;
};

void in_parallel(int64_t count, const ParallelLoop::Work& work, int64_t bytes_each = 0);

// Cuts 0 to count - 1 into stretches of `length` and a rest, and calls work(first, how many) for each.
template <typename Work>
void in_stretches(int64_t count, int64_t length, const Work& work, int64_t bytes_each = 0) {
  const auto one = [&](int64_t index) { work(index * length, std::min(length, count - (index * length))); };
  in_parallel((count + length - 1) / length, std::cref(one), bytes_each);
}

// How many items of `size` numbers each make a stretch that is worth waking a thread for.
constexpr int64_t stretch_length(int64_t size = 1) { return std::max<int64_t>(65536 / std::max<int64_t>(size, 1), 1); }

// Calls work(row) for each of many rows of `size` numbers.
template <typename Work>
void for_each_row(int64_t rows, int64_t size, const Work& work) {
  in_stretches(rows, stretch_length(size), [&](int64_t first, int64_t count) {
    for (int64_t row = first; row < first + count; ++row) work(row);
  });
}

}  // namespace tpusim
