// Whatever makes a simulation fast must not change a cycle.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

constexpr sim::Shortcuts no_shortcuts{false, false, false};

Json figures_of(const driver::Job& job, const sim::Options& simulation) {
  Json report = run_job(job, {.simulation = simulation, .verify = false}).report();
  report.erase("timing_only");
  std::erase_if(report["notes"].get_ref<Json::array_t&>(),
                [](const Json& note) { return note["kind"] == "unverified"; });
  return report;
}

TEST_CASE("no shortcut changes any figure of a report") {
  const std::string chip = GENERATE("v5e", "v5p");
  const std::string kernel = GENERATE(
      R"("kernel": "flash_attention", "params": {"causal": true}, "tiling": {"block_q": 128, "block_kv": 256},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 1, "q_len": 700, "kv_len": 700, "head_dim": 128})",
      R"("kernel": "flash_attention_backward", "tiling": {"block_q": 128, "block_kv": 128},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": 256, "kv_len": 384, "head_dim": 128})",
      R"("kernel": "paged_attention", "tiling": {"pages_per_compute_block": 8}, "inputs": {"lengths": [512, 100, 200]},
         "shape": {"batch": 3, "q_heads": 8, "kv_heads": 2, "head_dim": 128, "page_size": 16, "max_kv_len": 512})",
      R"("kernel": "matmul", "tiling": {"block_m": 128, "block_k": 128}, "shape": {"m": 300, "k": 384, "n": 256})");
  INFO(kernel << " on " << chip);
  const driver::Job job = job_from(R"({"chip": ")" + chip + R"(", )" + kernel + "}");

  const Json slowest = figures_of(job, {.shortcuts = no_shortcuts});
  CHECK(figures_of(job, {}) == slowest);
  CHECK(slowest["cycles"] > 0);
  CHECK(figures_of(job, {.timing_only = true}) == slowest);
  CHECK(figures_of(job, {.timing_only = true, .check = false}) == slowest);
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  std::string one_of(const std::vector<std::string>& texts) { return texts[engine_() % texts.size()]; }

 private:
  std::mt19937 engine_;
};

struct Seen {
  std::string text;  // all that the user is told
  std::string error;
  int64_t repeated_steps = 0;
};

Seen seen_in(const driver::CompiledJob& compiled, bool checks, sim::Shortcuts shortcuts) {
  Outcome outcome;
  Seen seen;
  try {
    const sim::Options options{.timing_only = true, .check = checks, .shortcuts = shortcuts};
    const Ran ran{driver::run(compiled, {.simulation = options, .listeners = {&outcome}}), compiled};
    seen = {.text = ran.report().dump(), .repeated_steps = ran.counters.total().repeated_steps};
  } catch (const Error& error) {
    seen.text = seen.error = error.what();
  }
  for (const std::string& warning : outcome.warnings) seen.text += warning;
  return seen;
}

// Returns what a run with all of them shows.
Seen compare_shortcuts(const driver::Job& job, bool checks) {
  const driver::CompiledJob compiled = driver::compile_job(job);
  const Seen slowest = seen_in(compiled, checks, no_shortcuts);
  CHECK(slowest.repeated_steps == 0);
  for (const auto shortcut : {&sim::Shortcuts::decodes_views, &sim::Shortcuts::leaps, &sim::Shortcuts::repeats_steps}) {
    sim::Shortcuts others;
    others.*shortcut = false;
    CHECK(seen_in(compiled, checks, others).text == slowest.text);
  }
  Seen fastest = seen_in(compiled, checks, {});
  CHECK(fastest.text == slowest.text);
  return fastest;
}

std::string random_library_job(Dice& dice) {
  const auto size = [&](int low, int high) { return std::to_string(dice.between(low, high)); };
  std::string job = R"({"chip": ")" + dice.one_of({"v4", "v5e", "v5e", "v5p", "v6e"}) + R"(", )";
  const int kind = dice.between(0, 5);
  if (kind == 0) {
    job += R"("kernel": "matmul", "tiling": {"block_m": 128, "block_k": 128, "block_n": 128}, "shape": {"m": )";
    for (const char* next : {R"(, "k": )", R"(, "n": )", "}}"}) job += size(600, 2400) + next;
  } else if (kind == 1) {
    job += R"("kernel": "paged_attention", "inputs": {"lengths": {"min": 1, "max": 1024}}, "seed": )" + size(1, 99);
    job += R"(, "shape": {"batch": 6, "q_heads": 8, "kv_heads": 2, "head_dim": 128, "page_size": 16,
                          "max_kv_len": 1024}, "tiling": {"pages_per_compute_block": 8}})";
  } else {
    const bool is_splash = kind == 2;
    job += R"("kernel": ")" + std::string(is_splash   ? "splash_attention"
                                          : kind == 3 ? "flash_attention_backward"
                                                      : "flash_attention");
    job += R"(", "params": {"causal": )" + dice.one_of({"true", "false"});
    job += R"(}, "tiling": {"block_q": 128, "block_kv": )" + dice.one_of({"128", "256"});
    const int length = is_splash ? 256 * dice.between(4, 7) : dice.between(900, 1800);
    const int kv_heads = dice.between(2, 4);
    const int group = dice.between(1, 4);
    job += fmt::format(R"(}}, "shape": {{"batch": {0}, "q_heads": {1}, "kv_heads": {2}, "head_dim": 128,
                                        "q_len": {3}, "kv_len": {3}}}}})",
                       dice.between(1, 2), group * kv_heads, kv_heads, length);
  }
  return job;
}

TEST_CASE("random jobs of the library report the same with each shortcut off") {
  Dice dice(1);
  int with_repeats = 0;
  constexpr int jobs = 40;
  for (int i = 0; i < jobs; ++i) {
    const std::string job = random_library_job(dice);
    INFO(job);
    const Seen seen = compare_shortcuts(job_from(job), i % 4 != 0);
    CHECK(seen.error.empty());
    with_repeats += seen.repeated_steps > 0 ? 1 : 0;
  }
  CHECK(with_repeats > jobs / 2);
}

// Its passes over j are much alike, but some pass, often a late one, may do something else or something wrong.
std::string random_wandering_kernel(Dice& dice) {
  const int passes = dice.between(8, 14);
  const int steps = dice.between(16, 70);
  const std::string odd = fmt::format("h == {}", dice.between(3, passes));
  const std::string here = fmt::format("{} and j == {}", odd, dice.between(0, steps - 1));
  const std::string fetched =
      dice.one_of({"h", "h", "h // 3", "h % 5", "table[h]", "h + 1", "h + 3", "9 - h", "j % 8"});
  const std::string written =
      dice.one_of({"h", "h", "h", "h", "h", "h", "h % 7", "min(h, 6)", "(h - 1 if " + odd + " else h)"});
  const std::string copy = "start_copy(z.at[ds(8 * h, 8)], a, done.at[0])";
  const std::string wait = "wait_copy(a, done.at[0])";
  const std::string body = dice.one_of({
      "pass",
      "pass",
      "if j % 4 == 0:\n    " + copy + "\n    " + wait,
      "if j == 3:\n    " + copy + "\nif j == last(j):\n    " + wait,
      "for i in loop(h % 3):\n    b[...] = 1",
      "start_copy(z.at[ds(8 * h, 8)], a, done.at[h % 2])\nwait_copy(a, done.at[h % 2])",
      "start_copy(z.at[ds(16 * h, 8)], a, done.at[0])\n" + wait,
      "start_copy(z.at[0:8], b, done.at[1])\nwait_copy(b, done.at[1])\nstart_copy(b, a, done.at[0])\n" + wait,
      "b[...] = 1\nstart_copy(b, t.at[ds(8 * h, 8)], done.at[1])\nstart_copy(t.at[48:56], a, done.at[0])\n" + wait +
          "\nwait_copy(b, done.at[1])",
      copy + "\nif " + here + ":\n    a[...] = 1\n" + wait,
      copy + "\nif not (" + here + "):\n    " + wait,
      "if " + here + ":\n    " + wait,
      "if j == 1:\n    " + copy + "\nif j == last(j) and not " + odd + ":\n    " + wait,
      "for i in range(4):\n    start_copy(z.at[0:2], a.at[ds(i * (1 if " + here + " else 2), 2)], done.at[0])\n" + wait,
      "start_copy(z.at[0:2], a.at[6:8], done.at[1])\nfor i in range(3):\n"
      "    start_copy(z.at[0:2], a.at[ds(i * (3 if " +
          here +
          " else 2), 2)], done.at[0])\n"
          "wait_copy(a.at[0:6], done.at[0])\nwait_copy(a.at[6:8], done.at[1])",
      "for i in range(4):\n    start_copy(z.at[0:2], a.at[ds(2 * i, 2)], done.at[0])\nif " + here +
          ":\n    a[7] = 1\n" + wait,
      "b[h // 2] = 1\nb[h] = 2",
      "b[(100 // (h - 9)) % 8] = 1",
      "b[unwritten[0] % 8 if " + here + " else 0] = 1",
  });
  const std::string heading = fmt::format(
      R"(kernel wander(x: f32[{0} * 8 + 4, {1} * 128], z: f32[160, 128], table: i32[{0}]) -> (y: f32[{0} * 8, {1} * 128]):
    input table = shuffled({0})
    prefetch table
    tensor t: f32[160, 128]
    scratch a: f32[8, 128], b: f32[8, 128], done: semaphore[2]
    scratch unwritten: i32[1] in smem
    grid h: {2}({0}), j: {1}
    block x[8, 128] at ({3}, j)
    block y[8, 128] at ({4}, j))",
      passes, steps, dice.one_of({"parallel", ""}), fetched, written);
  const std::string stored = dice.between(0, 7) == 0 ? "if not (" + here + "):\n    " : "";
  return with_body(heading, body + "\n" + stored + "y[...] = x[...]");
}

TEST_CASE("random kernels that stray late get the same verdict with each shortcut off") {
  Dice dice(2);
  int with_repeats = 0;
  std::set<std::string> faults;
  for (int i = 0; i < 250; ++i) {
    const std::string source = random_wandering_kernel(dice);
    const std::string chip = dice.one_of({"v5e", "v5e", "v5p"});
    INFO(source << "\non " << chip);
    const Seen seen = compare_shortcuts(kernel_job(source, {}, R"({"chip": ")" + chip + "\"}"), i % 5 != 0);
    with_repeats += seen.repeated_steps > 0 ? 1 : 0;
    for (const char* fault : {"race", "out of bounds", "deadlock", "revisited", "never written", "by zero"}) {
      if (seen.error.find(fault) != std::string::npos) faults.insert(fault);
    }
  }
  CHECK(with_repeats > 15);
  CHECK(faults.size() == 6);
}

}  // namespace
}  // namespace tpusim::testing
