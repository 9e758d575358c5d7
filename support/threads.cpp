#include "support/threads.hpp"

#include <sched.h>

#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace tpusim {
namespace {

int core_limit = std::numeric_limits<int>::max();
thread_local const ParallelLoop* current_loop = nullptr;

}  // namespace

// One lock guards the pool and all its loops, which is cheap beside a piece of work.
class ThreadPool {
 public:
  static ThreadPool& instance() {
    static ThreadPool pool;
    return pool;
  }

  void set_size(int threads) {
    std::unique_lock lock(mutex_);
    most_helpers_ = threads - 1;
    std::vector<std::thread> ending = std::exchange(helpers_, {});
    lock.unlock();
    changed_.notify_all();
    for (std::thread& helper : ending) helper.join();
  }

  void open(ParallelLoop& loop) {
    const std::scoped_lock lock(mutex_);
    loop.outer_ = current_loop;
    loops_.push_back(&loop);
    try {
      while (std::ssize(helpers_) < std::min<int64_t>(most_helpers_, loop.count_))
        helpers_.emplace_back([this] { help(); });
    } catch (const std::system_error&) {
      // The system gives no more threads, so those that there are do the work.
    }
    changed_.notify_all();
  }

  void finish(ParallelLoop& loop) {
    std::unique_lock lock(mutex_);
    while (loop.begun_ < loop.count_) run_one(loop, 0, lock);
    // Helping any other loop could keep this one's caller waiting for long.
    help_until([&] { return loop.running_ == 0; }, &loop, lock);
  }

  void close(ParallelLoop& loop) {
    std::unique_lock lock(mutex_);
    std::erase(loops_, &loop);
    changed_.wait(lock, [&] { return loop.running_ == 0; });
  }

 private:
  static constexpr int64_t most_helping_bytes = int64_t{1} << 30;

  void help() {
    std::unique_lock lock(mutex_);
    help_until([&] { return most_helpers_ == 0; }, nullptr, lock);
  }

  // Takes pieces of the loops that run inside `within`, the newest first, since its caller is the one that waits.
  template <typename IsDone>
  void help_until(IsDone is_done, const ParallelLoop* within, std::unique_lock<std::mutex>& lock) {
    const auto can_help = [&](const ParallelLoop* loop) {
      if (loop->begun_ >= loop->count_ || helping_bytes_ + loop->bytes_each_ > most_helping_bytes) return false;
      while (loop != nullptr && loop != within) loop = loop->outer_;
      return loop == within;
    };
    while (!is_done()) {
      if (const auto found = std::find_if(loops_.rbegin(), loops_.rend(), can_help); found != loops_.rend()) {
        run_one(**found, (*found)->bytes_each_, lock);
      } else {
        changed_.wait(lock);
      }
    }
  }

  void run_one(ParallelLoop& loop, int64_t bytes, std::unique_lock<std::mutex>& lock) {
    const int64_t index = loop.begun_++;
    ++loop.running_;
    helping_bytes_ += bytes;
    const ParallelLoop* const before = std::exchange(current_loop, &loop);
    lock.unlock();
    std::exception_ptr failure;
    try {
      loop.work_(index);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    current_loop = before;
    helping_bytes_ -= bytes;
    if (failure && index < loop.count_) {
      loop.count_ = index;
      loop.failure_ = std::move(failure);
    }
    if (--loop.running_ == 0 || bytes > 0) changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<ParallelLoop*> loops_;
  std::vector<std::thread> helpers_;
  int most_helpers_ = 0;
  int64_t helping_bytes_ = 0;  // of the pieces that others run than their loop's caller
};

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return std::clamp(cores, 1, core_limit);
}

void limit_usable_cores(int cores) { core_limit = std::max(cores, 1); }

int wanted_threads() {
  // With more, the simulation's own thread sets the time.
  constexpr int most_by_default = 8;
  constexpr int most = 1024;
  const char* const setting = std::getenv("TPUSIM_THREADS");
  const std::string_view text = setting == nullptr ? "" : setting;
  if (text.empty()) return std::min(usable_cores(), most_by_default);
  int count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1 || count > most)
    refuse("TPUSIM_THREADS is '{}'; give a number from 1 to {}, or unset it for a thread on each core", text, most);
  return count;
}

Threads::Threads(int count) { ThreadPool::instance().set_size(count); }

Threads::~Threads() { ThreadPool::instance().set_size(1); }

ParallelLoop::ParallelLoop(int64_t count, Work work, int64_t bytes_each)
    : count_(count), work_(std::move(work)), bytes_each_(bytes_each) {
  ThreadPool::instance().open(*this);
}

ParallelLoop::~ParallelLoop() { ThreadPool::instance().close(*this); }

void ParallelLoop::finish() {
  ThreadPool::instance().finish(*this);
  if (failure_) std::rethrow_exception(failure_);
}

void in_parallel(int64_t count, const ParallelLoop::Work& work, int64_t bytes_each) {
  if (count == 1) return work(0);
  ParallelLoop(count, std::cref(work), bytes_each).finish();
}

}  // namespace tpusim
