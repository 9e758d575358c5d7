// Kernels whose branches, bounds and addresses are computed from tiles.
#include "harness/catch.hpp"
#include "harness/outcome.hpp"
#include "sim/simulate.hpp"

namespace tpusim::testing {
namespace {

// Step i finds the peak of row i of `gate` in the column `peaks[i]`. Each element of `x` is the number of its row.
driver::Job steered_job(const std::string& body, const std::vector<int>& peaks) {
  std::vector<float> gate(size_t{4} * 128, -1);
  for (size_t row = 0; row < peaks.size(); ++row) gate[128 * row + peaks[row]] = 1;
  std::vector<float> x;
  for (int row = 0; row < 8; ++row) x.insert(x.end(), 128, static_cast<float>(row));
  const std::string heading = R"(kernel test(gate: f32[4, 1, 128], x: f32[8, 128]) -> (y: f32[4, 1, 128]):
    scratch row: f32[1, 128], cell: i32[1] in smem, done: semaphore
    whole = x
    grid i: 4
    block gate[None, 1, 128] at (i, 0, 0), x[8, 128] at (0, 0), y[None, 1, 128] at (i, 0, 0)
    peak = reduce_max(where(gate[...] > 0, iota((1, 128), 1), 0), 1))";
  return kernel_job(with_body(heading, body), {{"gate", Tensor::from_floats({DType::f32, {4, 1, 128}}, gate)},
                                               {"x", Tensor::from_floats({DType::f32, {8, 128}}, x)}});
}

std::vector<float> first_column(const Ran& ran) {
  const std::vector<float> y = ran.floats("y");
  return {y[0], y[128], y[256], y[384]};
}

std::string inputs_for_timing(const Program& program) {
  std::string names;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    if (sim::needs_values(program, i, {.timing_only = true})) names += program.tensors[i].name;
  }
  return names;
}

TEST_CASE("a tile of one element steers a kernel, in the same cycles with values and without") {
  const std::string fetch = "\nwait_copy(row, done)\ny[...] = row[...]";
  const std::vector<std::string> bodies{
      "y[...] = 0\nfor n in loop(peak):\n    y[...] += 1",
      "y[...] = 0\nwhile reduce_max(y[...], 1) < f32(peak):\n    y[...] += 1",
      "y[...] = 0\nfor n in range(8):\n    if peak == n and i >= 0:\n        y[...] = x[n:n + 1]",
      "start_copy(whole.at[ds(peak, 1)], row, done)" + fetch,
      "cell[0] = peak\nstart_copy(whole.at[cell[0]], row, done)" + fetch,
      "start_copy(whole.at[int(f32(peak) + 0.5)], row, done)" + fetch,
  };
  for (const std::string& body : bodies) {
    INFO(body);
    const driver::Job job = steered_job(body, {3, 0, 7, 1});
    const Ran ran = run_job(job);
    CHECK(first_column(ran) == std::vector<float>{3, 0, 7, 1});
    CHECK(run_job(job, timing_only).cycles == ran.cycles);
    CHECK(inputs_for_timing(ran.compiled.program) == "gate");
  }
  CHECK(run_job(steered_job(bodies[0], {90, 90, 90, 90}), timing_only).cycles >
        run_job(steered_job(bodies[0], {1, 1, 1, 1}), timing_only).cycles + 300);
}

TEST_CASE("an index into VMEM does not change the time, so a run without values leaves it out") {
  const driver::Job job = steered_job("y[peak * 0 + 1 // (peak + 2)] = x[peak]\nprint(int(peak))", {3, 0, 7, 1});
  const Ran ran = run_job(job);
  CHECK(first_column(ran) == std::vector<float>{3, 0, 7, 1});
  CHECK(inputs_for_timing(ran.compiled.program).empty());
  CHECK(run_job(job, timing_only).cycles == ran.cycles);
  const Outcome timed = outcome_of(job, {.timing_only = true});
  CHECK(timed.warnings.empty());
  CHECK_THAT(timed.output, says("(not computed)"));
  CHECK_THAT(outcome_of(steered_job("y[0] = x[peak]", {0, 8, 0, 0})).error, says("this reads x[8, 0:128]"));
}

TEST_CASE("a table that one stage computes steers the next") {
  const driver::Job job = kernel_job(R"(
    kernel test(x: f32[8, 128]) -> (y: f32[8, 128]):
        input x = 2.5
        tensor counts: i32[8, 128]
        stage count:
            grid i: 1
            block x[8, 128] at (0, 0), counts[8, 128] at (0, 0)
            counts[...] = i32(x[...] * 2)
        stage repeat:
            prefetch counts
            grid i: counts[0, 0]
            block y[8, 128] at (0, 0)
            y[...] = i)");
  const Ran ran = run_job(job);
  CHECK(ran.floats("y")[0] == 4);
  CHECK(run_job(job, timing_only).cycles == ran.cycles);
}

TEST_CASE("a block's index may come from a float") {
  const driver::Job job = kernel_job(R"(
    kernel test(step: f32[1]) -> (y: i32[32, 128]):
        input step = -1
        prefetch step
        grid i: 4
        block y[8, 128] at (int(3 + step[0] * i), 0)
        y[...] = i)");
  const Ran ran = run_job(job);
  CHECK(ran.integers("y")[0] == 3);
  CHECK(run_job(job, timing_only).cycles == ran.cycles);
}

}  // namespace
}  // namespace tpusim::testing
