#include "support/threads.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#include "harness/catch.hpp"

namespace tpusim {
namespace {

TEST_CASE("nested loops visit every row once, on any number of threads") {
  const Threads threads(GENERATE(1, 2, 5));
  constexpr int64_t rows = 1001;
  std::vector<int> visits(7 * rows);
  in_parallel(7,
              [&](int64_t plane) { for_each_row(rows, 1000, [&](int64_t row) { ++visits[(plane * rows) + row]; }); });
  CHECK(visits == std::vector(7 * rows, 1));
}

TEST_CASE("a loop begins on another thread before its caller joins in") {
  const Threads threads(2);
  std::promise<std::thread::id> worker;
  ParallelLoop loop(1, [&](int64_t /*index*/) { worker.set_value(std::this_thread::get_id()); });
  std::future<std::thread::id> begun = worker.get_future();
  REQUIRE(begun.wait_for(std::chrono::minutes(1)) == std::future_status::ready);
  CHECK(begun.get() != std::this_thread::get_id());
  loop.finish();
}

TEST_CASE("a loop fails as its first failing piece does, on any number of threads") {
  const Threads threads(GENERATE(1, 2, 5));
  const auto fail_from_40 = [](int64_t index) {
    if (index >= 40) throw std::runtime_error("piece " + std::to_string(index));
  };
  for (int round = 0; round < 20; ++round) CHECK_THROWS_WITH(in_parallel(100, fail_from_40), "piece 40");
}

TEST_CASE("pieces that take much memory run one at a time") {
  const Threads threads(4);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> elsewhere = 0;
  const auto note_thread = [&](int64_t /*index*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (std::this_thread::get_id() != caller) ++elsewhere;
  };
  in_parallel(20, note_thread, int64_t{4} << 30);
  CHECK(elsewhere == 0);
}

TEST_CASE("TPUSIM_THREADS sets the number of threads, and must be a count") {
  setenv("TPUSIM_THREADS", "3", 1);
  CHECK(wanted_threads() == 3);
  for (const std::string wrong : {"0", "-1", "two", "2.5", "99999999999"}) {
    setenv("TPUSIM_THREADS", wrong.c_str(), 1);
    CHECK_THROWS_WITH(wanted_threads(), "TPUSIM_THREADS is '" + wrong +
                                            "'; give a number from 1 to 1024, or unset it for a thread on each core");
  }
  unsetenv("TPUSIM_THREADS");
  CHECK(wanted_threads() == std::min(usable_cores(), 8));
}

}  // namespace
}  // namespace tpusim
