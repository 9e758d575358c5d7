// The scheduler, against counts that can be made by hand and against laws that any schedule should obey.
#include <fmt/core.h>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {
namespace {

constexpr double vreg = vreg_bytes;

// The statements work on scratch buffers, so no DMA takes part.
Ran scheduled(const std::string& body, const std::string& chip = R"("v5e")") {
  return run_kernel("kernel k() -> ():\n    scratch x: f32[512, 512], y: f32[512, 512], w: bf16[512, 512]\n" + body, {},
                    fmt::format(R"({{"chip": {}}})", chip), timing_only);
}

double cycles_of(const std::string& body, const std::string& chip = R"("v5e")") {
  return static_cast<double>(scheduled(body, chip).cycles);
}

TEST_CASE("work for one unit takes that unit's time") {
  // 256 vregs, and 4 ALU slots, 1 store slot or 1 transcendental a cycle.
  const auto [statement, cycles] = GENERATE(table<std::string, double>({
      {"v = x[...]\n    for _ in range(20):\n        v = v * v + 1\n    y[...] = v", 256 * 40 / 4},
      {"y[...] = x[...] * 2", 256},
      {"y[...] = tanh(tanh(tanh(tanh(x[...]))))", 256 * 4},
  }));
  CAPTURE(statement);
  const Ran ran = scheduled("    " + statement);
  CHECK(ran.cycles >= cycles);
  CHECK(ran.cycles <= 1.05 * cycles);
  CHECK(ran.figure("/vmem/spill_bytes") == 0);
}

TEST_CASE("the schedule on the architecture page is the one that is made") {
  const Ran ran = scheduled("    y[:24, :128] = exp(x[:24, :128]) + 1");
  std::vector<std::pair<Cycles, Cycles>> spans;
  for (const sim::InstructionTiming& timed : ran.compiled.schedule().regions[0][0].instructions)
    spans.emplace_back(timed.start, timed.end);
  // The load, exp, the addition and the store, each until its last result can be used.
  CHECK(spans == decltype(spans){{0, 1}, {1, 12}, {10, 14}, {12, 15}});
  CHECK(cycles_of("    y[:32, :128] = exp(x[:32, :128]) + 1") == 16);
}

TEST_CASE("a lone square of weights is shared out between the matrix units") {
  const std::string product =
      "    scratch tall: bf16[4096, 128], out: bf16[4096, 128]\n"
      "    out[...] = bf16(tall[...] @ w[:128, :128])";
  const double push_and_latency = 32 + 124;
  CHECK(std::abs(cycles_of(product) / (4096.0 / 4 + push_and_latency) - 1) < 0.02);
}

TEST_CASE("a repeated operand is computed on once") {
  const auto busy = [](const std::string& value) {
    const Ran ran = scheduled("    y[...] = " + value);
    return std::round(ran.figure("/utilization/eup") * static_cast<double>(ran.cycles));
  };
  CHECK(busy("tanh(concatenate([x[:, :128]] * 4, 1))") == 64);
  CHECK(busy("tanh(x[...])") == 256);
}

TEST_CASE("the spelling of a computation does not change its time") {
  const std::string chip = GENERATE(R"("v5e")", R"("v6e")");
  const auto spelled = [&](const std::string& first, const std::string& second, const std::string& sum) {
    return cycles_of(
        fmt::format("    s = x[...] @ w[...].T\n    top = reduce_max(s, 1)\n    {}\n    {}\n    y[...] = {}", first,
                    second, sum),
        chip);
  };
  const std::string kept = "kept = tanh(exp(y[...] - top)) * y[...]";
  const std::string added = "added = bf16(exp(s - top)) @ w[...]";
  const double cycles = spelled(kept, added, "kept + added");
  CHECK(std::abs(spelled(added, kept, "kept + added") / cycles - 1) < 0.01);
  CHECK(std::abs(spelled(kept, added, "added + kept") / cycles - 1) < 0.01);
}

TEST_CASE("a value that is needed whole spills what the registers cannot hold, which takes space and time") {
  const std::string body = "    v = exp(x[...])\n    y[...] = v / reduce_max(reduce_max(v, 0), 1)";
  const Ran ran = scheduled(body);
  const double spilled = ran.figure("/vmem/spill_bytes") / vreg;
  CHECK(spilled >= 256 - 64);
  CHECK(spilled <= 256);
  CHECK(ran.figure("/vmem/write_bytes") / vreg >= 256 + spilled);
  CHECK(ran.figure("/vmem/read_bytes") / vreg >= 256 + spilled);

  const Ran roomy = scheduled(body, R"({"base": "v5e", "vpu.registers": 512})");
  CHECK(roomy.figure("/vmem/spill_bytes") == 0);
  CHECK(roomy.figure("/vmem/write_bytes") / vreg == 256);
  CHECK(roomy.cycles < ran.cycles);

  const double spills = ran.figure("/vmem/write_bytes") / vreg - 256;
  CHECK(cycles_of(body, R"({"base": "v5e", "schedule.spill_cycles": 2})") ==
        cycles_of(body, R"({"base": "v5e", "schedule.spill_cycles": 0})") + 2 * spills);
}

TEST_CASE("a value that can be loaded again is never spilled") {
  CHECK(scheduled("    v = x[...]\n    y[...] = v - reduce_max(reduce_max(v, 0), 1)").figure("/vmem/spill_bytes") == 0);
  CHECK(scheduled("    y[...] += x[...] @ w[...]").figure("/vmem/spill_bytes") == 0);
}

TEST_CASE("a long sum of scaled products keeps only the sum") {
  const Ran ran = scheduled(R"(    total = y[...]
    for term in unrolled(128):
        total += (x[:, :128] @ w[term:term + 128]) * y[term, :]
    y[...] = total)");
  CHECK(ran.figure("/vmem/spill_bytes") / vreg <= 2 * 256);
}

TEST_CASE("a tile that goes round a loop stays in registers only if it is small") {
  const auto carried = [](int rows) {
    return scheduled(
        fmt::format("    total = x[:{0}, :128] * 2\n    for _ in loop(10):\n        total = total * total\n"
                    "    y[:{0}, :128] = total",
                    rows));
  };
  CHECK(carried(64).figure("/vmem/write_bytes") / vreg == 8);
  CHECK(carried(64).figure("/vmem/spill_bytes") == 0);
  CHECK(carried(512).figure("/vmem/write_bytes") / vreg == 64 * (1 + 10 + 1));
  CHECK(carried(512).figure("/vmem/spill_bytes") / vreg == 64);
}

TEST_CASE("a column from HBM takes a cross-lane unit to reach the other lanes") {
  const auto crosses_lanes = [](int width) {
    const std::string source = fmt::format(R"(
        kernel k(scales: f32[64, {0}]) -> (out: f32[64, 128]):
            grid i: 1
            block scales[64, {0}] at (0, 0), out[64, 128] at (0, 0)
            out[...] = f32(iota((64, 128), 1)) * scales[...]
        )",
                                           width);
    return run_kernel(source, {}, "{}", timing_only).figure("/utilization/xlu") > 0;
  };
  CHECK(crosses_lanes(1));
  CHECK_FALSE(crosses_lanes(128));
}

TEST_CASE("JAX's floor division by a power of two takes one operation, and keeps its values") {
  const auto [expression, divides] = GENERATE(table<std::string, bool>({
      {"where((i32(v > 0) - i32(v < 0) != 1) & (r != 0), q - 1, q)", true},
      {"where((r < 0) & (r != 0), r + C, r)", false},
  }));
  const int divisor = GENERATE(1, 12, 16);
  CAPTURE(expression, divisor);
  const Ran ran = run_kernel(fmt::format(R"(
      kernel k() -> (out: i32[8, 128]):
          grid i: 1
          block out[8, 128] at (0, 0)
          C = {}
          v = iota((8, 128), 1) - 64 + 128 * iota((8, 128), 0)
          q, r = quot(v, C), rem(v, C)
          out[...] = {}
      )",
                                         divisor, expression));
  const std::vector<int32_t> got = ran.integers("out");
  for (int i = 0; i < 128; ++i) {
    const auto floored = static_cast<int>(std::floor((i - 64.0) / divisor));
    REQUIRE(got[i] == (divides ? floored : i - 64 - floored * divisor));
  }
  const auto selects = std::ranges::count(ran.compiled.program.stages[0].code, Opcode::select, &Instruction::opcode);
  CHECK(selects == (divisor == 12 ? 1 : 0));
}

TEST_CASE("XLA puts small operands in VMEM when it computes one of them") {
  const auto run_after = [](const std::string& computed, int rows, const std::string& chip = "v5e") {
    const std::string source = fmt::format(R"(
        kernel k(small: f32[256, 1024], other: f32[{0}, 1024]) -> (out: f32[8, 1024]):
            after_xla(computed=[{1}], given=[small, other])
            grid i: 32
            block small[8, 1024] at (i, 0), other[8, 1024] at (i, 0), out[8, 1024] at (0, 0)
            out[...] = small[...] + other[...]
        )",
                                           rows, computed);
    return run_kernel(source, {}, fmt::format(R"({{"chip": "{}"}})", chip), timing_only);
  };
  const auto in_vmem = [](const Ran& ran) {
    return std::ranges::count(ran.compiled.program.tensors, true, &HbmTensor::in_vmem);
  };
  constexpr int rows_in_mib = 256;
  CHECK(in_vmem(run_after("", 8 * rows_in_mib)) == 0);
  CHECK(in_vmem(run_after("small", 8 * rows_in_mib)) == 2);
  CHECK(in_vmem(run_after("small", 9 * rows_in_mib)) == 1);
  CHECK(in_vmem(run_after("other", 16 * rows_in_mib)) == 2);
  CHECK(in_vmem(run_after("other", 17 * rows_in_mib)) == 1);
  CHECK(in_vmem(run_after("small", 8 * rows_in_mib, "v4")) == 0);
  CHECK(run_after("small", rows_in_mib).cycles < run_after("", rows_in_mib).cycles / 2);
}

}  // namespace
}  // namespace tpusim::testing
