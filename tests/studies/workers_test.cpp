#include "studies/sweep/workers.hpp"

#include <unistd.h>

#include <csignal>
#include <set>

#include "harness/catch.hpp"
#include "studies/sweep/filter.hpp"

namespace tpusim::testing {
namespace {

std::vector<std::string> outcomes(size_t count, int workers, double limit_s,
                                  const std::function<std::string(size_t)>& work) {
  std::vector<std::string> ends(count);
  sweep::run_in_workers({.count = count,
                         .time_limit_s = limit_s,
                         .work = work,
                         .answered = [&](size_t task, const std::string& answer) { ends[task] += answer; },
                         .lost = [&](size_t task, const std::string& why) { ends[task] += "lost: " + why; }},
                        workers);
  return ends;
}

TEST_CASE("a task that crashes or overruns is lost alone") {
  const auto ends = outcomes(7, GENERATE(1, 3), 1, [](size_t task) {
    if (task == 1) std::raise(SIGKILL);
    if (task == 3) pause();
    if (task == 6) _exit(5);
    return std::to_string(task * task);
  });
  CHECK(std::vector{ends[0], ends[2], ends[4], ends[5]} == std::vector<std::string>{"0", "4", "16", "25"});
  CHECK_THAT(ends[1], says("lost: its process was ended by signal 9"));
  CHECK_THAT(ends[3], says("lost: it took longer than the limit of 1 s"));
  CHECK(ends[6] == "lost: its process ended with status 5");
}

TEST_CASE("each worker takes many tasks") {
  const auto ends = outcomes(20, 3, 0, [](size_t /*task*/) { return std::to_string(getpid()); });
  CHECK(std::set(ends.begin(), ends.end()).size() == 3);
}

TEST_CASE("answers may be empty, or larger than a socket holds") {
  const auto ends = outcomes(3, 2, 0, [](size_t task) { return std::string(task << 20, 'x'); });
  for (size_t task = 0; task < ends.size(); ++task) CHECK(ends[task].size() == task << 20);
}

TEST_CASE("a filter may answer while it reads, after it has read, or not read at all") {
  std::string input;
  for (int line = 0; line < 100'000; ++line) input += std::to_string(line) + "\n";
  const auto [program, expected] =
      GENERATE(table<std::string, int>({{"cat", 100'000}, {"sort", 100'000}, {"true", 0}}));
  int lines = 0;
  CHECK(sweep::run_filter({program}, input, [&](const std::string&) { ++lines; }) == "ended with status 0");
  CHECK(lines == expected);
}

}  // namespace
}  // namespace tpusim::testing
