#include <algorithm>
#include <cmath>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/report/recorder.hpp"
#include "driver/report/report_json.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {
namespace {

// 2 heads of 4 x 4 steps. On v4, each of the two cores takes a head.
std::string flash_on(const std::string& chip) {
  return R"({"kernel": "flash_attention",
             "shape": {"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": 512, "kv_len": 512, "head_dim": 128},
             "params": {"causal": true},
             "tiling": {"block_q": 128, "block_kv": 128}, "chip": ")" +
         chip + "\"}";
}

int64_t cycles(const Json& microseconds) { return std::llround(microseconds.get<double>() * 1000); }
int64_t start_of(const Json& event) { return cycles(event["ts"]); }
int64_t end_of(const Json& slice) { return start_of(slice) + cycles(slice["dur"]); }

struct Recorded {
  Json report;
  Json trace;
  std::optional<std::string> warning;

  [[nodiscard]] std::vector<Json> events(const std::string& phase, const std::string& argument = "") const {
    std::vector<Json> found;
    for (const Json& event : trace["traceEvents"]) {
      if (event["ph"] == phase && (argument.empty() || event["args"].contains(argument))) found.push_back(event);
    }
    return found;
  }
};

Recorded record(const std::string& job, const traces::Window& window = {}, const std::string& name = "trace.json") {
  const ScratchFolder folder;
  const driver::CompiledJob compiled = driver::compile_job(job_from(job));
  driver::Recorder recorder(compiled, {.trace = folder / name, .window = window});
  const driver::Result result = recorder.run(timing_only);
  const Json report = to_json(driver::make_report(compiled, result));
  recorder.finish(result, report);

  CHECK(read_file(folder / name).starts_with(name.ends_with(".gz") ? "\x1f\x8b" : "{"));
  GzipReader reader(folder / name, [](std::string_view /*bytes*/) {});
  std::istream stream(&reader);
  return {report, Json::parse(stream), recorder.warning()};
}

TEST_CASE("a trace adds up to its report") {
  const Recorded run = record(flash_on("v5e"));
  CHECK(run.report["cycles"] == run_job(flash_on("v5e"), timing_only).cycles);
  CHECK(run.trace["metadata"]["report"] == run.report);
  CHECK_FALSE(run.warning);

  std::map<std::string, int64_t> sums;
  for (const Json& slice : run.events("X")) {
    const Json& args = slice["args"];
    if (slice["cat"] == "dma_wait") sums["dma_wait"] += cycles(slice["dur"]);
    if (args.contains("bytes")) sums[slice["cat"]] += args["bytes"].get<int64_t>();
    if (args.contains("flops")) sums["flops"] += args["flops"].get<int64_t>();
    if (!args.contains("causes")) continue;
    for (const auto& [cause, charged] : args["causes"].items()) sums[cause] += charged.get<int64_t>();
  }
  for (const auto& [cause, charged] : run.report["cycles_by_cause"].items()) CHECK(charged == sums[cause]);
  CHECK(run.report["hbm"]["read_bytes"] == sums["read"]);
  CHECK(run.report["hbm"]["write_bytes"] == sums["write"]);
  CHECK(run.report["flops"] == sums["flops"]);
  CHECK(run.report["grid_steps"] == run.events("X", "indices").size());
}

TEST_CASE("a trace of many chips is whole, and has the bytes of each link and of each chip") {
  const Recorded run =
      record(R"({"kernel": "ring_all_gather", "slice": "v5e-64", "shape": {"rows": 2048, "cols": 128}})");
  const Json& slice = run.report["slice"];
  CHECK(run.trace["metadata"]["origins"]["x"][3] == Json{96, 0});

  constexpr int processes_per_chip = 3;
  std::map<std::pair<int, int>, int64_t> carried;
  std::map<int, int64_t> received;
  for (const Json& event : run.events("X", "bytes")) {
    const Json& args = event["args"];
    const int process = event["pid"].get<int>() - 1;
    if (process % processes_per_chip == 0) carried[{args["from"], args["to"]}] += args["bytes"].get<int64_t>();
    if (event["cat"] == "write" && args.contains("remote"))
      received[process / processes_per_chip] += args["bytes"].get<int64_t>();
  }
  CHECK(carried.size() == slice["links"].size());
  for (const Json& link : slice["links"]) CHECK(link["bytes"] == carried[{link["from"], link["to"]}]);
  for (int chip = 0; chip < 64; ++chip) CHECK(slice["chips"][chip]["received_bytes"] == received[chip]);
}

TEST_CASE("the area under the bandwidth counter is the traffic, and its height stays below the peak") {
  // Reads and writes overlap in both.
  const Recorded run =
      record(GENERATE(flash_on("v4"), std::string(R"({"kernel": "add", "shape": {"rows": 4096, "cols": 1024}})")));
  const Json& chip = run.report["chip"];
  std::map<std::string, double> areas;
  Json before = {{"ts", 0}, {"args", {{"read", 0}, {"write", 0}}}};
  for (const Json& sample : run.events("C")) {
    if (sample["name"] != "HBM GB/s") continue;
    const auto length = static_cast<double>(start_of(sample) - start_of(before));
    REQUIRE(length > 0);
    double total = 0;
    for (const auto& [direction, rate] : before["args"].items()) {
      areas[direction] += rate.get<double>() * length / chip["clock_ghz"].get<double>();
      total += 1e9 * rate.get<double>();
    }
    REQUIRE(chip["peak_hbm_bytes_per_s"] >= total);
    before = sample;
  }
  CHECK(areas["read"] == Approx(run.report["hbm"]["read_bytes"].get<double>()).epsilon(0.002));
  CHECK(areas["write"] == Approx(run.report["hbm"]["write_bytes"].get<double>()).epsilon(0.002));
}

TEST_CASE("slices of one track never overlap, and each wait is linked to its DMA") {
  const std::string paged = R"({"kernel": "paged_attention", "chip": "v4",
      "shape": {"batch": 2, "q_heads": 8, "kv_heads": 2, "head_dim": 128, "page_size": 16, "max_kv_len": 512}})";
  const std::string staged = R"({"kernel": "naive_attention",
      "shape": {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 1024, "kv_len": 1024, "head_dim": 128}})";
  const Recorded run = record(GENERATE_COPY(flash_on("v4"), paged, staged));
  std::map<int, std::map<int64_t, Json>> tracks;
  for (const Json& slice : run.events("X")) REQUIRE(tracks[slice["tid"]].emplace(start_of(slice), slice).second);
  for (const auto& [thread, slices] : tracks) {
    int64_t end = 0;
    for (const auto& [start, slice] : slices) REQUIRE(std::exchange(end, end_of(slice)) <= start);
    CHECK(end <= run.report["cycles"]);
  }

  for (const char* phase : {"s", "f"}) {
    const std::vector<Json> flow_ends = run.events(phase);
    CHECK(std::ssize(flow_ends) ==
          std::ranges::count(run.events("X"), "dma_wait", [](const Json& slice) { return slice["cat"]; }));
    for (const Json& flow : flow_ends) {
      const Json& slice = std::prev(tracks.at(flow["tid"]).upper_bound(start_of(flow)))->second;
      REQUIRE(start_of(flow) < end_of(slice));
      REQUIRE(slice["args"]["dma"] == flow["id"]);
    }
  }
}

TEST_CASE("a name that ends in .gz gives the same trace, compressed") {
  CHECK(record(flash_on("v5e"), {}, "trace.json.gz").trace == record(flash_on("v5e")).trace);
}

TEST_CASE("a window of steps holds those steps of each core") {
  const Recorded run = record(flash_on("v4"), {.steps = {3, 6}});
  std::multiset<int> numbers;
  for (const Json& step : run.events("X", "indices")) numbers.insert(step["args"]["number"].get<int>());
  CHECK(numbers == std::multiset{3, 3, 4, 4, 5, 5});
  CHECK(run.trace["metadata"]["windowed"] == true);
  CHECK(run.report["grid_steps"] == 32);
}

TEST_CASE("a window of cycles holds the code that overlaps it") {
  const Recorded whole = record(flash_on("v5e"));
  const traces::Interval window{5000, 9000};
  std::vector<Json> expected = whole.events("X", "causes");
  std::erase_if(expected,
                [&](const Json& code) { return end_of(code) <= window.first || start_of(code) >= window.end; });
  REQUIRE(expected.size() > 2);
  CHECK(record(flash_on("v5e"), {.cycles = window}).events("X", "causes") == expected);
  CHECK_THAT(record(flash_on("v5e"), {.cycles = {.first = 1'000'000'000}}).warning.value_or(""), says("is empty"));
}

TEST_CASE("past its limit a trace stops and says so, while the totals stay exact") {
  const Recorded whole = record(flash_on("v5e"));
  const Recorded run = record(flash_on("v5e"), {.max_events = 400});
  CHECK(whole.trace["traceEvents"].size() > 1000);
  CHECK(run.trace["traceEvents"].size() < 550);
  CHECK(run.trace["metadata"]["report"] == whole.report);
  CHECK(run.trace["metadata"]["stages"] == whole.trace["metadata"]["stages"]);
  CHECK(run.trace["metadata"]["stopped_at"] == start_of(run.events("X").back()));
  CHECK_THAT(run.events("X").back()["name"].get<std::string>(), says("limit of 400 events"));
  CHECK_THAT(run.warning.value_or(""), says("--trace-limit"));
}

TEST_CASE("a run that is refused leaves an earlier trace as it was") {
  const ScratchFolder folder;
  const std::string trace = folder.write("trace.json", "earlier");
  const driver::CompiledJob compiled = driver::compile_job(
      job_from(R"({"kernel": "matmul", "shape": {"m": 512, "k": 512, "n": 512}, "vmem_limit_mib": 0.25})"));
  CHECK_THROWS_WITH(driver::Recorder(compiled, {.trace = trace}).run(timing_only), says("VMEM"));
  CHECK(read_file(trace) == "earlier");
  CHECK_THROWS_WITH(driver::Recorder(compiled, {.trace = trace, .page = trace}), says("a name of its own"));
  CHECK_THROWS_WITH(driver::Recorder(compiled, {.page = folder / "absent/page.html"}), says("absent/page.html"));
}

TEST_CASE("an interval may leave out either end") {
  CHECK(driver::parse_interval("3:", "it").first == 3);
  CHECK(driver::parse_interval(":7", "it").end == 7);
  CHECK(driver::parse_interval(":", "it").is_whole());
  for (const char* text : {"", "5", "5:5", "7:3", "-1:3", "1:2:3", "a:b", "1.5:3", "1:99999999999999999999"}) {
    CHECK_THROWS_WITH(driver::parse_interval(text, "--trace-steps"), says("give FIRST:END"));
  }
}

}  // namespace
}  // namespace tpusim::testing
