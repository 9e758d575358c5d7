// Kernels that are broken on purpose, and correct ones that come close.
#include <fmt/core.h>

#include <cmath>
#include <regex>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

// The body begins on line 3.
driver::Job job(const std::string& body, const std::string& chip = "v5e",
                const std::string& output = "y: f32[32, 128]") {
  const std::string heading = "kernel test(x: f32[32, 128]) -> (" + output + "):\n" +
                              "    scratch a: f32[8, 128], b: f32[8, 128], done: semaphore[2]";
  return kernel_job(with_body(heading, body), {}, R"({"chip": ")" + chip + "\"}");
}

driver::Job job_without_output(const std::string& body) { return job(body, "v5e", ""); }

// With every cycle but 0 as N, since those move with the chip's figures.
std::string fault_of(const driver::Job& broken, const sim::Options& options = {}) {
  const Outcome outcome = outcome_of(broken, options);
  CHECK(outcome.status == 1);
  return std::regex_replace(outcome.error, std::regex("cycle [1-9][0-9]*"), "cycle N");
}

// Faults that do not depend on values show alike without them.
std::string fault_either_way(const driver::Job& broken) {
  CHECK(outcome_of(broken, {.timing_only = true}).error == outcome_of(broken).error);
  return fault_of(broken);
}

std::string complaints_about(const driver::Job& correct) {
  const Outcome outcome = outcome_of(correct);
  return outcome.error + fmt::format("{} warnings", outcome.warnings.size());
}

TEST_CASE("a read of a buffer that a DMA fills is a race, however late it comes") {
  CHECK(fault_either_way(job_without_output(R"(
    grid i: 4
    start_copy(x.at[ds(8 * i, 8)], a, done.at[0])
    for delay in loop(10000):
        b[...] = 0
    if i == 2:
        b[0] = a[3]
    wait_copy(a, done.at[0]))")) ==
        "test.tile:8: race: this reads a[3, 0:128] while the DMA from x[16:24, 0:128] to a[0:8, 0:128] (started at "
        "test.tile:4, cycle N) may be in flight; wait for that DMA first\n  at grid step (i=2), cycle N");
}

TEST_CASE("other races with a DMA") {
  const std::string writing = "a[...] = 1\nstart_copy(a, y.at[0:8], done.at[0])\n";
  CHECK_THAT(fault_either_way(job(writing + "a[7, 127] = 2")),
             says("test.tile:5: race: this writes a[7, 127] while the DMA from a[0:8, 0:128] to y[0:8, 0:128]"));
  CHECK_THAT(fault_of(job(writing + "start_copy(x.at[0:8], a, done.at[1])")),
             says("test.tile:5: race: this DMA overwrites a[0:8, 0:128] while"));
  CHECK_THAT(fault_of(job(writing + "start_copy(y.at[4:12], b, done.at[1])")),
             says("test.tile:5: race: this DMA reads y[4:12, 0:128] while"));
  CHECK_THAT(fault_of(job(writing + "start_copy(x.at[0:8], b, done.at[0])\nwait_copy(a, done.at[0])\na[...] = 2")),
             says("test.tile:7: race: this writes a[0:8, 0:128] while"));
  CHECK_THAT(fault_of(job("start_copy(x.at[0:8], a, done.at[0])\nwait_copy(a.at[0:4], done.at[0])\nb[0] = a[0]")),
             says("test.tile:5: race: this reads a[0, 0:128] while"));
  CHECK_THAT(fault_of(job("start_copy(a.at[0:4], a.at[2:6], done.at[0])")),
             says("test.tile:3: race: this DMA copies a[0:4, 0:128] to a[2:6, 0:128], which overlap"));
}

TEST_CASE("work beside a DMA is no race") {
  CHECK(complaints_about(job_without_output(R"(
    models_xla()
    b[...] = 0
    start_copy(x.at[0:4], a.at[0::2], done.at[0])
    start_copy(b.at[0:4, 0:64], b.at[0:4, 64:128], done.at[0])
    a[1::2] = b[4:8] + b[0, 0]
    a.reshape(1024)[128:256] = 1
    wait_copy(a.at[0::2], done.at[0])
    wait_copy(b.at[0:4, 64:128], done.at[0])
    b[...] += a[...])")) == "0 warnings");
}

TEST_CASE("two cores must not write the same elements") {
  const std::string summing = "grid i: parallel(4)\nblock y[32, 128] at (0, 0)\ny[...] = i";
  CHECK(fault_either_way(job(summing, "v4")) ==
        "test.tile:4: race: this writes y[0:32, 0:128], and core 1 writes there too, at cycle N; an axis marked "
        "parallel must give each of its steps its own part of the output\n  at grid step (i=1), core 0, cycle N");

  CHECK_THAT(outcome_of(job("lenient()\n" + summing, "v4")).warnings.at(1), says("and core 1 writes there too"));

  const auto rows_from = [](const std::string& start) {
    return job(
        "grid i: parallel(4)\na[...] = i\nstart_copy(a, y.at[" + start + "], done.at[0])\nwait_copy(a, done.at[0])",
        "v4");
  };
  CHECK_THAT(fault_either_way(rows_from("ds(7 * i, 8)")),
             says("test.tile:5: race: this writes y[7:15, 0:128], and core 1 writes there too"));
  CHECK(complaints_about(rows_from("ds(i, 8, 4)")) == "0 warnings");
}

TEST_CASE("a summed axis that is marked parallel gets a warning, even on a chip with one core") {
  const auto with_block_at = [](const std::string& index) {
    return job("prefetch rows = [1, 0, 3, 2]\ngrid i: parallel(4), j: parallel(1)\nblock y[8, 128] at (" + index +
               ", 0)\ny[...] = 1");
  };
  CHECK_THAT(outcome_of(with_block_at("j")).warnings.at(0),
             says("test.tile:5: the axis i is marked parallel, but all its steps write the same block of y"));
  for (const char* index : {"i", "3 - i", "rows[i]"}) CHECK(complaints_about(with_block_at(index)) == "0 warnings");
}

TEST_CASE("accesses out of bounds") {
  CHECK(fault_either_way(job("grid i: 3\na[4 * i] = 0")) ==
        "test.tile:4: out of bounds: this writes a[8, 0:128], but a is f32[8, 128]\n  at grid step (i=2), cycle N");
  CHECK_THAT(fault_of(job("grid i: 2\nb[0] = a[i - 1]"), {.check = false}), says("this reads a[-1, 0:128]"));
  CHECK_THAT(
      fault_of(job("grid i: 5\nblock x[8, 128] at (i, 0)")),
      says("test.tile:4: out of bounds: this DMA reads x[32:40, 0:128], but x is f32[32, 128]\n  at grid step (i=3)"));
  CHECK_THAT(fault_of(job("grid i: 2\nstart_copy(a, y.at[ds(i + 25, 8)], done.at[0])")),
             says("test.tile:4: out of bounds: this DMA writes y[25:33, 0:128]"));
  CHECK_THAT(fault_of(job("grid i: 2\nstart_copy(x.at[0:8], a, done.at[i + 2])")), says("this DMA signals done[2]"));
  CHECK_THAT(fault_of(job("grid i: 2\nprint(1 // i)")),
             says("test.tile:4: this divides 1 by zero\n  at grid step (i=0)"));
}

TEST_CASE("a wait that no DMA will end is a deadlock") {
  CHECK(fault_either_way(job("grid i: 2\nstart_copy(x.at[0:8], a, done.at[0])\nwait_copy(a, done.at[i])")) ==
        "test.tile:5: deadlock: this waits for the 4096 bytes of a[0:8, 0:128], but the DMAs started on the semaphore "
        "done[1] bring 0\n  at grid step (i=1), cycle N");
}

TEST_CASE("a DMA or a part of a semaphore's count that is left at the end") {
  CHECK(fault_either_way(job("grid i: 2\nif i == 1:\n    start_copy(x.at[0:8], a, done.at[0])")) ==
        "test.tile:5: the kernel ends with the DMA from x[0:8, 0:128] to a[0:8, 0:128] (started at test.tile:5, cycle "
        "N) outstanding: nothing waited for 4096 of its bytes on the semaphore done\n  at grid step (i=1), cycle N");
  CHECK_THAT(fault_of(job("start_copy(x.at[0:8], a, done.at[0])\nwait_copy(a.at[0:2], done.at[0])")),
             says("nothing waited for 3072 of its bytes"));
}

TEST_CASE("a runaway loop is named, however large its tiles") {
  CHECK(fault_of(job(R"(
    scratch large: f32[1024, 1024]
    grid i: 2
    left = i
    while left != 0:
        left -= 2
        for chunk in loop(100):
            large[...] = large[...] @ large[...])")) ==
        "test.tile:6: runaway loop: this has not ended after 100000000 instructions in one grid step; check its "
        "condition\n  at grid step (i=1), cycle N");
}

TEST_CASE("the budget of instructions is for one step of the grid") {
  const sim::Options small{.max_instructions_per_step = 1000};
  CHECK(outcome_of(job_without_output("grid i: 1000\nfor j in loop(100):\n    a[...] = j"), small).error.empty());
  CHECK_THAT(
      fault_of(job("while True:\n    start_copy(x.at[0:8], a, done.at[0])\n    wait_copy(a, done.at[0])"), small),
      says("test.tile:3: runaway loop"));
}

TEST_CASE("uninitialised data that reaches an output") {
  const std::string blocks = "grid i: 4\nblock x[8, 128] at (i, 0), y[8, 128] at (i, 0)\n";
  CHECK(fault_of(job(blocks + "y[0:7] = 0\nif i < 2:\n    y[7] = 0\nelse:\n    y[7] = a[0]")) ==
        "test.tile:4: uninitialised data reaches the output at y[23, 0]; write all of the block y[16:24, 0:128], clear "
        "scratch before using it, and mask the padding of blocks that overhang\n  at grid step (i=2), cycle N");
  for (const char* use : {"x[...] + a[...]", "0 * a[...]", "exp(a[...])", "exp2(a[...])", "log(a[...])", "tanh(a[...])",
                          "1 / a[...]", "sqrt(a[...])", "rsqrt(a[...])", "erf(a[...])", "sin(a[...])", "log1p(a[...])",
                          "round(a[...])", "max(x[...], a[...])", "reduce_max(a[...], 1)", "reduce_sum(-a[...], 0)",
                          "f32(bf16(a[...]))", "a[:, 0:8] @ x[...]"}) {
    INFO(use);
    CHECK_THAT(fault_of(job(blocks + "y[...] = " + use)), says("uninitialised data reaches the output at y[0, 0]"));
  }
  CHECK_THAT(fault_of(job(blocks + "y[0:4] = 1", "v5e", "y: i32[32, 128]")), says("reaches the output at y[4, 0]"));
  CHECK_THAT(fault_of(job("tensor t: f32[32, 128]\nstart_copy(t, y, done.at[0])\nwait_copy(y, done.at[0])")),
             says("uninitialised data reaches the output at y[0, 0]"));
}

TEST_CASE("a block's buffer is uninitialised again after its write-back") {
  const std::string blocks = "grid i: 4\nblock x[8, 128] at (i, 0), y[8, 128] at (i, 0)\n";
  CHECK_THAT(fault_of(job(blocks + "y[0:7] = 0\nif i < 2:\n    y[7] = 0")), says("reaches the output at y[23, 0]"));
  CHECK_THAT(fault_of(job(blocks + "if i < 2:\n    y[...] = 0\ny[...] += x[...]")),
             says("reaches the output at y[16, 0]"));
}

TEST_CASE("an output block that is never stored to, in any type") {
  const std::string blocks = "grid i: 4\nblock y[8, 128] at (i, 0)\n";
  for (const std::string type : {"f32", "i8", "fp8_e4m3", "bool"}) {
    const std::string output = "y: " + type + "[32, 128]";
    CHECK(fault_either_way(job(blocks + "if i != 2:\n    y[...] = 1", "v5e", output)) ==
          "test.tile:4: the output block y[16:24, 0:128] is never written; store to it in one of the steps that name "
          "it\n  at grid step (i=2), cycle N");
    CHECK_THAT(fault_either_way(job(blocks, "v5e", output)), says("the output block y[0:8, 0:128] is never written"));
  }
}

TEST_CASE("an integer accumulator that is never cleared") {
  const auto summing = [](const std::string& before) {
    return job("scratch sum: i32[8, 128]\ngrid i: 4\nblock y[8, 128] at (i, 0)\nsum[...] = " + before +
                   " + i\ny[...] = i8(sum[...] >> 2)",
               "v5e", "y: i8[32, 128]");
  };
  CHECK_THAT(fault_of(summing("sum[...]")), says("uninitialised data reaches the output at y[0, 0]"));
  CHECK(complaints_about(summing("where(i == 0, 0, sum[...])")) == "0 warnings");
  CHECK(complaints_about(summing("sum[...] * min(i, 1)")) == "0 warnings");
}

TEST_CASE("a read of SMEM that nothing has written gets a warning") {
  const Outcome outcome = outcome_of(job_without_output("scratch t: i32[2] in smem\nif t[1] > 0:\n    print(1)"));
  REQUIRE(outcome.warnings.size() == 1);
  CHECK_THAT(outcome.warnings[0], says("test.tile:4: this reads t[1] before anything has written it"));
}

TEST_CASE("so does an unwritten element among written ones, unless its value is discarded") {
  const auto storing = [](const std::string& value) {
    return job_without_output(
        "scratch t: i32[4] in smem, f: f32[2] in smem\nt[0] = 1\nf[0] = 1\ngrid i: 2\nnext = t[i] + 1\na[...] = " +
        value);
  };
  for (const sim::Options& options : {sim::Options{}, sim::Options{.timing_only = true}}) {
    CHECK_THAT(outcome_of(storing("b[next & 7]"), options).warnings.at(0), says("test.tile:7: this reads t[1] before"));
    CHECK_THAT(outcome_of(storing("f[i]"), options).warnings.at(0), says("test.tile:8: this reads f[1] before"));
  }
  CHECK(complaints_about(storing("where(i == 0, next, 0)")) == "0 warnings");
  CHECK(complaints_about(storing("(i == 0) & (next > 0)")) == "0 warnings");
  CHECK_THAT(
      fault_either_way(job("grid i: 1\nblock y[4] at (0,) in smem\ny[0] = 1\ny[1] = 1\ny[3] = 1", "v5e", "y: i32[4]")),
      says("uninitialised data reaches the output at y[2]"));
}

TEST_CASE("warnings of one kind are folded into one") {
  const Outcome outcome = outcome_of(
      job_without_output("scratch s: i32[9] in smem, t: i32[9] in smem\ngrid i: 9\nprint(s[i])\nprint(t[i])"));
  REQUIRE(outcome.warnings.size() == 1);
  CHECK_THAT(outcome.warnings[0],
             says("test.tile:5: this reads s[0] before anything has written it. Likewise t at test.tile:6\n"));
}

TEST_CASE("NaN in an output that nothing verifies gets a warning, unless an input holds one") {
  const std::string blocks = "grid i: 4\nblock x[8, 128] at (i, 0), y[8, 128] at (i, 0)\n";
  CHECK_THAT(outcome_of(job(blocks + "y[...] = x[...]\nif i == 2:\n    y[3] = sqrt(-1 - abs(x[0]))")).warnings.at(0),
             says("test.tile:4: 128 of the 4096 elements of the output y are NaN, from y[19, 0] on"));
  const Tensor nans = Tensor::from_floats({DType::f32, {8, 128}}, std::vector(1024, NAN));
  const std::string heading = "kernel test(x: f32[8, 128]) -> (y: f32[8, 128]):";
  CHECK(complaints_about(
            kernel_job(with_body(heading, "grid i: 1\nblock x[8, 128] at (0, 0), y[8, 128] at (0, 0)\ny[...] = x[...]"),
                       {{"x", nans}})) == "0 warnings");
}

TEST_CASE("a race is found among thousands of scattered DMAs, on one semaphore or many") {
  const auto scattering = [](const std::string& semaphore, const std::string& last_tile) {
    return job(fmt::format(R"(
    scratch each: semaphore[2049]
    a[...] = 0
    for j in loop(2049):
        tile = j * 769 % 2048 if j < 2048 else {1}
        start_copy(a, y.at[ds(8 * (tile % 32), 8), ds(128 * (tile // 32), 128)], each.at[{0}])
        if j == 1024:
            wait_copy(a, each.at[0])
    for j in loop(1, 2049):
        wait_copy(a, each.at[{0}]))",
                           semaphore, last_tile),
               "v5e", "y: f32[256, 8192]");
  };
  for (const std::string semaphore : {"0", "j"}) {
    CHECK(complaints_about(scattering(semaphore, "0")) == "0 warnings");
    CHECK_THAT(fault_of(scattering(semaphore, "769")), says("race: this DMA overwrites y[8:16, 3072:3200] while"));
  }
}

TEST_CASE("an update in place reads through a second block") {
  const auto updating = [](const std::string& source) {
    return job("old = x\ngrid i: 4\nblock old[8, 128] at (i, 0), x[8, 128] at (i, 0)\nx[...] = " + source + "[...] + 1",
               "v5e", "x: f32[32, 128]");
  };
  CHECK_THAT(fault_of(updating("x")), says("read the old values through a second block of the tensor"));
  CHECK(complaints_about(updating("old")) == "0 warnings");
}

TEST_CASE("the padding of a block must be masked before it is summed") {
  const auto summing = [](const std::string& rows) {
    return job("grid i: 2\nblock x[24, 128] at (i, 0), y[24, 128] at (i, 0)\ny[...] = reduce_sum(" + rows + ", 0)");
  };
  CHECK_THAT(fault_of(summing("x[...]")), says("uninitialised data reaches the output at y[24, 0]"));
  CHECK(complaints_about(summing("where(24 * i + iota((24, 1), 0) < 32, x[...], 0)")) == "0 warnings");
}

TEST_CASE("an output that is not all written") {
  CHECK(fault_either_way(job("grid i: 3\nblock y[8, 128] at (i + i // 2, 0)\ny[...] = 0")) ==
        "test.tile:4: 1024 of the 4096 elements of the output y are never written, from y[16, 0] on; check its index "
        "map and the grid\n  at the end, cycle N");
  CHECK_THAT(fault_of(job("pass")), says("test: 4096 of the 4096 elements of the output y are never written"));

  const auto overlapping = [](int last) {
    return job(
        fmt::format("a[...] = 0\nfor row in (0, 5, 10, 15, 20, {}):\n    start_copy(a, y.at[ds(row, 8)], done.at[0])\n "
                    "   wait_copy(a, done.at[0])",
                    last));
  };
  CHECK_THAT(fault_either_way(overlapping(23)),
             says("test.tile:5: 128 of the 4096 elements of the output y are never written, from y[31, 0] on"));
  CHECK(complaints_about(overlapping(24)) == "0 warnings");
}

TEST_CASE("an output block that is revisited") {
  CHECK(fault_either_way(job("grid p: 2, i: 4\nblock y[8, 128] at (i, 0)\ny[...] = p")) ==
        "test.tile:4: the block y[0:8, 0:128] is revisited after its write-back at cycle N, which this overwrites; the "
        "steps that share an output block must follow each other\n  at grid step (p=1, i=0), cycle N");
}

TEST_CASE("--trap-nan names the instruction that makes a NaN, and ignores padding") {
  const driver::Job subtracting = job(R"(
    grid i: 2
    block x[24, 128] at (i, 0), y[24, 128] at (i, 0)
    masked = where((iota((24, 1), 0) == 5) & (i == 1), -inf, x[...])
    shifted = masked - reduce_max(masked, 1)
    y[...] = exp(shifted))");
  CHECK_THAT(outcome_of(subtracting).warnings.at(0), says("are NaN, from y[29, 0] on; --trap-nan"));
  const std::string message = fault_of(subtracting, {.trap_nan = true});
  CHECK_THAT(message, says("test.tile:6: the first NaN is made by `"));
  CHECK_THAT(message, says("sub "));
  CHECK_THAT(message, says("at element [5, 0]\n  at grid step (i=1), cycle N"));
}

TEST_CASE("print shows scalars and tiles, and takes no cycles") {
  const std::string body = "grid i: 2\na[...] = f32(iota((8, 128), 1) + i)\nrow = a[0:2, 0:9] / 2\nb[0:2, 0:9] = row\n";
  const driver::Job printing = job_without_output(body + "print('step {}', i, row)");
  const std::string first = "[0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, ...]";
  CHECK_THAT(outcome_of(printing).output, says(fmt::format("step {{ }} 0 [{0}, {0}] | step {{ }} 1 [[0.5, ", first)));
  CHECK_THAT(outcome_of(printing, {.timing_only = true}).output, says("1 (not computed)"));
  CHECK(run_job(printing).cycles == run_job(job_without_output(body)).cycles);

  CHECK(outcome_of(job_without_output("for i in loop(20000): print(i)")).warnings ==
        std::vector<std::string>{"only the first 10000 printed lines are shown"});
}

TEST_CASE("a lenient kernel may read past a table and leave output unwritten, but not race") {
  const std::string body =
      "prefetch table = [7]\ngrid i: 3\nblock y[8, 128] at (i, 0)\ny[0:4] = table[i]\nprint(table[i])";
  CHECK_THAT(fault_of(job(body)), says("uninitialised data"));

  const Outcome forgiven = outcome_of(job("lenient()\n" + body));
  CHECK(forgiven.error + forgiven.output == "7 | 0 | 0");
  REQUIRE(forgiven.warnings.size() == 3);
  CHECK_THAT(forgiven.warnings[0], says("uninitialised data reaches the output at y[4, 0]"));
  CHECK_THAT(forgiven.warnings[1], says("test.tile:7: this reads table[1], which is out of range, as 0"));
  CHECK_THAT(forgiven.warnings[2], says("1024 of the 4096 elements of the output y are never written"));
  CHECK_THAT(fault_of(job("lenient()\nstart_copy(x.at[0:8], a, done.at[0])\nb[...] = a[...]")), says("race"));
}

TEST_CASE("the checks can be switched off, and a fault leaves the model ready for the next run") {
  const driver::Job racing =
      job_without_output("start_copy(x.at[0:8], a, done.at[0])\nb[...] = a[...]\nwait_copy(a, done.at[0])");
  const driver::RunOptions unchecked{.simulation = {.check = false}};
  const Cycles before = run_job(racing, unchecked).cycles;
  CHECK(outcome_of(racing).status == 1);
  CHECK(run_job(racing, unchecked).cycles == before);
}

}  // namespace
}  // namespace tpusim::testing
