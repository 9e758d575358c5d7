// The parts of the timing model, against published figures and against each other.
#include <fmt/core.h>

#include <random>
#include <set>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "sim/timing/slot_table.hpp"

namespace tpusim::testing {
namespace {

double microseconds(const driver::Job& job) { return run_job(job, timing_only).figure("/time_us"); }
double ratio_error(double got, double wanted) { return std::abs(got / wanted - 1); }

// Rows of 4 KiB: `reads` of them from HBM and `writes` to it, all in flight together.
driver::Job copy_job(const std::string& chip, int reads, int writes) {
  return kernel_job(R"(
      kernel copy(x: f32[8 * reads + 8, 128]) -> (y: f32[8 * writes, 128] if writes > 0):
          param reads = 0, writes = 0
          scratch fetched: f32[8 * reads + 8, 128], sent: f32[8 * writes + 8, 128], done: semaphore[2]
          if reads > 0:
              start_copy(x.at[:8 * reads], fetched.at[:8 * reads], done[0])
          if writes > 0:
              start_copy(sent.at[:8 * writes], y, done[1])
              wait_copy(y, done[1])
          if reads > 0:
              wait_copy(fetched.at[:8 * reads], done[0])
      )",
                    {},
                    fmt::format(R"({{"chip": {}, "vmem_limit_mib": "max", "params": {{"reads": {}, "writes": {}}}}})",
                                chip, reads, writes));
}

const std::vector<std::string>& varied_jobs() {
  static const std::vector<std::string> jobs{
      R"("kernel": "flash_attention", "params": {"causal": true}, "tiling": {"block_q": 256, "block_kv": 512, "block_kv_compute": 256},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 1, "q_len": 1024, "kv_len": 1024, "head_dim": 128})",
      R"("kernel": "splash_attention", "tiling": {"block_q": 128, "block_kv": 128},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": 512, "kv_len": 512, "head_dim": 64})",
      R"("kernel": "paged_attention", "tiling": {"pages_per_compute_block": 8}, "inputs": {"lengths": [300, 17, 512, 130]},
         "shape": {"batch": 4, "q_heads": 8, "kv_heads": 2, "head_dim": 128, "page_size": 16, "max_kv_len": 512})",
      R"("kernel": "ragged_paged_attention", "shape": {"max_tokens": 64, "max_seqs": 2, "q_heads": 8, "kv_heads": 2,
         "head_dim": 128, "page_size": 16, "max_kv_len": 512})",
      R"("kernel": "matmul", "shape": {"m": 1024, "k": 1024, "n": 768}, "tiling": {"block_n": 384})",
      R"("kernel": "softmax", "shape": {"rows": 1024, "cols": 512}, "tiling": {"block_rows": 64})",
  };
  return jobs;
}

TEST_CASE("a slot table gives the first free slot, as a plain search does") {
  std::mt19937 random(7);
  for (const int slots : {1, 3, 4}) {
    sim::SlotTable table(slots);
    std::set<int64_t> taken;
    for (int i = 0; i < 9000; ++i) {
      const auto earliest = static_cast<int64_t>(random() % (i % 50 == 0 ? 9000 / slots : 7000 / slots));
      int64_t slot = earliest * slots;
      for (auto next = taken.lower_bound(slot); next != taken.end() && *next == slot; ++next) ++slot;
      taken.insert(slot);
      REQUIRE(table.take(earliest) == slot / slots);
    }
  }
}

TEST_CASE("products in VMEM reach each chip's published peak") {
  // TFLOP/s of what JAX calls a device. v7x reaches its figure in its top power state.
  const auto [chip, peak] =
      GENERATE(table<std::string, double>({{R"("v2")", 46.0 / 2},
                                           {R"("v3")", 123.0 / 2},
                                           {R"("v4")", 275},
                                           {R"("v5e")", 197},
                                           {R"("v5p")", 459},
                                           {R"("v6e")", 918},
                                           {R"({"base": "v7x", "clock_ghz": 2.2})", 2307.0 / 2}}));
  CAPTURE(chip);
  const Ran ran = run_kernel(R"(
      kernel products() -> ():
          scratch a: bf16[1024, 512], b: bf16[512, 8192], c: f32[1024, 256]  # so shallow that few partial sums spill
          grid i: parallel(8)
          for column in unrolled(0, 8192, 256):
              c[...] = a[...] @ b[:, column:column + 256]
      )",
                             {}, fmt::format(R"({{"chip": {}}})", chip), timing_only);
  const double reached = ran.figure("/flops") / ran.figure("/time_us") / 1e6;
  CHECK(reached > 0.93 * peak);
  CHECK(reached < 1.005 * peak);
}

TEST_CASE("a long read reaches each chip's sustained bandwidth") {
  // The TPU compiler assumes 1,285 GB/s for v6e, but Tokamax's grouped products are measured moving about 1,500.
  const auto [chip, gb_per_s] = GENERATE(table<std::string, double>({{"v2", 634.0 / 2},
                                                                     {"v3", 846.0 / 2},
                                                                     {"v4", 973},
                                                                     {"v5e", 751},
                                                                     {"v5p", 2396},
                                                                     {"v6e", 1500},
                                                                     {"v7x", 0.86 * 7380 / 2}}));
  CAPTURE(chip);
  const int rows = 1 << 16;
  const std::string roomy = fmt::format(R"({{"base": "{}", "vmem.capacity_mib": 1024}})", chip);
  CHECK(ratio_error(rows * 4096.0 / microseconds(copy_job(roomy, rows, 0)) / 1e3, gb_per_s) < 0.03);
}

// These and the next are from RKKatakam/tpu-model.
TEST_CASE("a lone read follows the curve measured on v5e") {
  const auto [kib, ns] = GENERATE(
      table<int, double>({{4, 335}, {16, 371}, {64, 447}, {256, 761}, {1024, 1832}, {2048, 3224}, {4096, 5972}}));
  CAPTURE(kib);
  CHECK(ratio_error(1e3 * microseconds(copy_job(R"("v5e")", kib / 4, 0)), ns) < 0.1);
}

TEST_CASE("reads and writes together take as long as measured on v5e") {
  const auto [reads, writes] = GENERATE(table<int, int>({{8192, 8192}, {16384, 2048}, {0, 16384}}));
  const double ns = 4096.0 * (reads / 751.0 + writes / 655.0 + 0.0002 * std::min(reads, writes));
  CHECK(ratio_error(1e3 * microseconds(copy_job(R"("v5e")", reads, writes)), ns) < 0.02);
}

TEST_CASE("a 2048-cube product on v4 takes about the 78,400 to 85,300 cycles measured") {
  const Ran ran = run_job(R"({"chip": "v4", "kernel": "matmul", "shape": {"m": 2048, "k": 2048, "n": 2048},
      "params": {"out_dtype": "f32"}, "tiling": {"block_m": 512, "block_k": 2048, "block_n": 512}})",
                          timing_only);
  CHECK(ran.cycles > 0.9 * 78'400);
  CHECK(ran.cycles < 1.1 * 85'300);
}

TEST_CASE("a better chip never makes a kernel more than 2% slower") {
  const std::vector<std::pair<std::string, double>> improvements{{"hbm.bandwidth_gb_per_s", 1.3},
                                                                 {"hbm.bandwidth_gb_per_s", 4},
                                                                 {"mxu.count", 1.5},
                                                                 {"mxu.count", 2},
                                                                 {"vpu.slots", 2},
                                                                 {"vpu.pop_slots", 2},
                                                                 {"xlu.count", 2},
                                                                 {"scalar.slots", 2},
                                                                 {"vmem.load_slots", 2},
                                                                 {"vmem.store_slots", 2},
                                                                 {"vpu.registers", 4},
                                                                 {"cores", 2},
                                                                 {"mxu.latency_cycles", 0.5},
                                                                 {"xlu.latency_cycles", 0.5},
                                                                 {"eup.latency_cycles", 0.5},
                                                                 {"vpu.latency_cycles", 0.5},
                                                                 {"dma.read_startup_ns", 0.5},
                                                                 {"dma.write_startup_ns", 0.5}};
  for (const char* chip : {"v5e", "v6e"}) {
    for (const std::string& text : varied_jobs()) {
      const driver::Job job = job_from(fmt::format(R"({{"chip": "{}", {}}})", chip, text));
      const double before = microseconds(job);
      for (const auto& [key, factor] : improvements) {
        driver::Job improved = job;
        set_figure(improved.chip.figures, key, std::ceil(chip_figure(key).get(job.chip.figures) * factor));
        CAPTURE(chip, job.kernel, key, factor);
        CHECK(microseconds(improved) <= 1.02 * before);
      }
    }
  }
}

TEST_CASE("cycles and bytes are the same with values and without the checker") {
  const std::string chip = GENERATE("v5e", "v5p");
  for (const std::string& text : varied_jobs()) {
    const driver::Job job = job_from(fmt::format(R"({{"chip": "{}", {}}})", chip, text));
    const Ran timed = run_job(job, timing_only);
    CAPTURE(chip, job.kernel);
    for (const sim::Options& options : {sim::Options(), {.timing_only = true, .check = false}}) {
      const Ran other = run_job(job, {.simulation = options, .verify = false});
      CHECK(other.counters.total().causes == timed.counters.total().causes);
      for (const char* figure : {"/cycles", "/hbm/read_bytes", "/hbm/write_bytes", "/vmem/read_bytes"})
        CHECK(other.figure(figure) == timed.figure(figure));
    }
    Cycles explained = 0;
    for (const Cycles cycles : timed.counters.total().causes) explained += cycles;
    CHECK(explained == timed.cycles);
  }
}

TEST_CASE("two cores halve the time of compute, but share one HBM") {
  const auto speedup = [](const std::string& job) {
    const auto on = [&](int cores) {
      return microseconds(job_from(fmt::format(R"({{"chip": {{"base": "v4", "cores": {}}}, {}}})", cores, job)));
    };
    return on(1) / on(2);
  };
  CHECK(
      speedup(
          R"("kernel": "matmul", "shape": {"m": 4096, "k": 4096, "n": 4096}, "tiling": {"block_m": 1024, "block_n": 1024})") >
      1.9);
  CHECK(speedup(R"("kernel": "add", "shape": {"rows": 8192, "cols": 4096}, "params": {"dtype": "f32"})") < 1.1);
}

}  // namespace
}  // namespace tpusim::testing
