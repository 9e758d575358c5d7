// Kernels on several chips that are broken on purpose, and correct ones that come close.
#include <fmt/core.h>

#include <set>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

// The body begins on line 5.
driver::Job on_chips(const std::string& body, const std::string& keys = R"("mesh": 4)") {
  const std::string heading =
      "kernel test() -> ():\n"
      "    scratch mine: f32[8, 128], inbox: f32[2, 8, 128], sent: semaphore, received: semaphore[2], ready: "
      "semaphore\n"
      "    me, left, right = chip_index(), neighbour(-1), neighbour(1)\n"
      "    mine[...] = 1";
  return kernel_job(with_body(heading, body), {}, "{" + keys + "}");
}

// Runs it with values and without, and with links that are fast and slow. The verdict must be the same each time.
// Any `LATE` in the body delays one chip after another. Returns the first line of the error.
std::string verdict_of(const std::string& body, const std::string& keys = R"("mesh": 4)") {
  std::set<std::string> verdicts;
  for (const int late_chip : {0, 1, 3}) {
    std::string delayed = body;
    if (const size_t at = delayed.find("LATE"); at != std::string::npos)
      delayed.replace(at, 4, fmt::format("loop(3000 if me == {} else 1)", late_chip));
    for (const double hop_us : {0.0, 50.0}) {
      const driver::Job job = on_chips(delayed, fmt::format(R"({}, "chip.ici.hop_us": {})", keys, hop_us));
      const Outcome outcome = outcome_of(job, {.timing_only = hop_us > 0});
      CHECK(outcome.status == (outcome.error.empty() ? 0 : 1));
      verdicts.insert(outcome.error.substr(0, outcome.error.find('\n')));
    }
  }
  CHECK(verdicts.size() == 1);
  return *verdicts.begin();
}

TEST_CASE("a read of what another chip sends is a race until it has been waited for") {
  const std::string sending = R"(
    start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
    wait_copy(mine, sent)
    for delay in LATE:
        inbox[1] = mine[...])";
  const std::string reading = "\n    mine[...] = inbox[0]";
  const std::string waiting = "\n    wait_copy(mine, received.at[0])";
  CHECK(verdict_of(sending + waiting + reading).empty());
  CHECK_THAT(verdict_of(sending + reading + waiting),
             says("test.tile:5: race between chips: this DMA writes inbox[0, 0:8, 0:128] on chip 0, which may still be "
                  "reading it at test.tile:9"));
}

TEST_CASE("a buffer may be written again only when its owner has said that it is done with it") {
  const auto two_rounds = [](const std::string& release, const std::string& acquire) {
    return fmt::format(R"(
    for round in range(2):
        if round == 1:
            {}
        start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
        wait_copy(mine, sent)
        wait_copy(mine, received.at[0])
        for delay in LATE:
            inbox[1] = inbox[0]
        if round == 0:
            {})",
                       acquire, release);
  };
  CHECK(verdict_of(two_rounds("signal(ready, 1, left)", "wait_signal(ready)")).empty());
  const std::string race = "test.tile:8: race between chips: this DMA writes inbox[0, 0:8, 0:128] on chip 0";
  CHECK_THAT(verdict_of(two_rounds("pass", "pass")), says(race));
  CHECK_THAT(verdict_of(two_rounds("signal(ready, 1, right)", "wait_signal(ready)")), says(race));
}

TEST_CASE("two chips may not write one place, and a wait cannot tell two senders apart") {
  const auto from_both = [](int slot, int semaphore) {
    return fmt::format(R"(
    for delay in LATE:
        mine[...] = 2
    start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
    start_remote_copy(mine, inbox.at[{0}], sent, received.at[{1}], left)
    wait_copy(mine, received.at[0])
    print(inbox[0])
    wait_copy(mine, received.at[{1}])
    wait_copy(inbox, sent))",
                       slot, semaphore);
  };
  CHECK(verdict_of(from_both(1, 1)).empty());
  CHECK_THAT(verdict_of(from_both(0, 1)), says("race between chips: this DMA writes inbox[0, 0:8, 0:128] on chip 0, "
                                               "and so may the one that chip 1 starts at test.tile:8"));
  CHECK_THAT(verdict_of(from_both(1, 0)), says("which may still be reading it at test.tile:10"));
}

TEST_CASE("a barrier on one semaphore lets a neighbour run ahead, and a second one stops that") {
  const auto rounds = [](const std::string& semaphores) {
    return fmt::format(R"(
    for round in range(3):
        for gate in {}:
            signal(gate, 1, left)
            signal(gate, 1, right)
            wait_signal(gate, 2)
        if me == 0:
            start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
            wait_copy(mine, sent)
        if me == 1:
            wait_copy(mine, received.at[0])
            for delay in LATE:
                mine[...] = inbox[0])",
                       semaphores);
  };
  CHECK_THAT(verdict_of(rounds("[ready]")), says("race between chips"));
  CHECK(verdict_of(rounds("[ready, barrier_semaphore()]")).empty());
}

TEST_CASE("a source may not change until its copy has been sent") {
  CHECK_THAT(verdict_of(R"(
    start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
    wait_copy(mine, received.at[0])
    mine[...] = 2
    wait_copy(mine, sent))"),
             says("test.tile:7: race: this writes mine[0:8, 0:128] while the DMA at test.tile:5 may be reading it"));
}

TEST_CASE("every signal and every remote DMA must be taken") {
  CHECK_THAT(
      verdict_of("signal(ready, 2, right)\nwait_signal(ready, 1 if me == 2 else 2)"),
      says("test.tile:5: nobody takes this signal: the kernel ends with 1 left in the semaphore ready of chip 2"));
  CHECK_THAT(verdict_of("start_remote_copy(mine, inbox.at[0], sent, received.at[1], right)\nwait_copy(mine, sent)"),
             says("test.tile:5: nobody waits for this DMA: the kernel ends with 4096 bytes left in the semaphore "
                  "received[1] of chip 1"));
}

TEST_CASE("a deadlock names what each core waits for, and the next run is unharmed") {
  const driver::Job broken = on_chips(R"(
    if me < 2:
        wait_signal(ready)
        signal(ready, 1, 1 - me)
    if me == 2:
        start_remote_copy(mine, inbox.at[0], sent, received.at[0], me)
        wait_copy(inbox, received.at[0]))");
  for (const bool check : {true, false}) {
    const std::string error = outcome_of(broken, {.check = check}).error;
    CHECK_THAT(error, says("test.tile:6: deadlock"));
    CHECK_THAT(error, says("\n  chips 0, 1: waiting at test.tile:6, for 1 in ready, which holds 0"
                           "\n  chip 2: waiting at test.tile:10, for 8192 bytes in received[0], which holds 4096"
                           "\n  chip 3: ended\n"));
  }
  CHECK(verdict_of("signal(ready, 1, right)\nwait_signal(ready)").empty());
}

TEST_CASE("a loop that polls for ever runs away in fewer turns on more chips") {
  const auto cycle_of_fault = [](int chips) {
    const driver::Job job =
        on_chips("while read_semaphore(ready) == 0:\n    pass", fmt::format(R"("mesh": {})", chips));
    const std::string error = outcome_of(job, {.timing_only = true, .max_instructions_per_step = 100'000}).error;
    REQUIRE_THAT(error, says("test.tile:5: runaway loop"));
    return std::stod(error.substr(error.rfind(' ')));
  };
  CHECK(cycle_of_fault(32) < cycle_of_fault(4) / 4);
}

TEST_CASE("a fault on one chip is reported, and not the waits that it leaves") {
  CHECK_THAT(verdict_of("signal(ready, 1, me + 1)\nwait_signal(ready)"),
             says("test.tile:5: the target chip is 4, which is out of range: the kernel runs on chips 0 to 3"));
  CHECK_THAT(outcome_of(on_chips("signal(ready, 1, me - 1)")).error, says("the target chip is -1"));
  const Outcome constant = outcome_of(on_chips("signal(ready, 1, 4)"));
  CHECK(constant.status == 2);
  CHECK_THAT(constant.error, says("the target chip is 4, which is out of range: give one from 0 to 3"));
}

TEST_CASE("a kernel with its own barrier must wait for each chip that it writes to") {
  const auto warnings = [](const std::string& told) {
    return outcome_of(on_chips(fmt::format(R"(
    signal(barrier_semaphore(), 1, {})
    wait_signal(barrier_semaphore())
    start_remote_copy(mine, inbox.at[0], sent, received.at[0], right)
    wait_copy(mine, sent)
    wait_copy(mine, received.at[0]))",
                                           told)))
        .warnings;
  };
  CHECK(warnings("left").empty());
  CHECK_THAT(
      warnings("right").at(0),
      says(
          "test.tile:7: this DMA writes inbox[0, 0:8, 0:128] on chip 0, which may still be running an earlier kernel"));
}

TEST_CASE("the two cores of a chip signal each other, and race like chips") {
  const auto body = [](const std::string& first, const std::string& second) {
    return fmt::format(R"(
    grid core: parallel(2)
    start_remote_copy(mine, inbox.at[0], sent, received.at[0], None, 1 - core)
    {}
    {}
    wait_copy(mine, sent))",
                       first, second);
  };
  CHECK(verdict_of(body("wait_copy(mine, received.at[0])", "inbox[1] = inbox[0]"), R"("chip": "v4")").empty());
  CHECK_THAT(verdict_of(body("inbox[1] = inbox[0]", "wait_copy(mine, received.at[0])"), R"("chip": "v4")"),
             says("race between cores: this DMA writes inbox[0, 0:8, 0:128] on core 0"));
}

TEST_CASE("a semaphore can be polled") {
  const Outcome outcome = outcome_of(on_chips(R"(
    signal(ready, 3, right)
    before = read_semaphore(ready)
    while read_semaphore(ready) == 0:
        pass
    after = read_semaphore(ready)
    wait_signal(ready, 3)
    if me == 1:
        print(before, after, read_semaphore(ready)))"));
  CHECK(outcome.error.empty());
  CHECK(outcome.output == "chip 1: 0 3 0");
}

}  // namespace
}  // namespace tpusim::testing
