#include "traces/counters.hpp"

#include "harness/catch.hpp"
#include "traces/writers.hpp"

namespace tpusim::traces {
namespace {

constexpr auto mxu = static_cast<size_t>(sim::Cause::mxu);
constexpr auto dma_wait = static_cast<size_t>(sim::Cause::dma_wait);

// Its one DMA sees the output as [4, 64].
Program program_with_a_dma() {
  const View source = whole_view(Space::vmem, 0, {DType::f32, {1, 64}});
  const View destination = whole_view(Space::hbm, 1, {DType::f32, {4, 64}});
  const Stage stage{.cores = 2, .code = {{.opcode = Opcode::dma, .operands = {source, destination}}, {}, {}}};
  return {.tensors = {{"x", {DType::f32, {256}}}, {"y", {DType::f32, {2, 128}}, Role::output}},
          .stages = {stage, stage}};
}

TEST_CASE("work counts on every core, and causes on the one that finished last") {
  const Program program = program_with_a_dma();
  sim::RegionTiming region{
      .first_instruction = 1, .instructions = {{}}, .length = 10, .flops = 100, .vmem_read_bytes = 7};
  region.causes[mxu] = region.instructions[0].causes[mxu] = 10;

  CounterListener listener(program);
  listener.stage_began(0, 0);
  const std::vector timings{sim::RegionTiming(), region};
  listener.counted(0, {.steps = 1, .region_runs = {0, 1}, .waits = {{}, {}, {.for_dmas = 2}}}, timings);
  listener.counted(1, {.steps = 2, .region_runs = {0, 2}, .waits = {{}, {}, {.for_dmas = 5}}}, timings);
  listener.stage_ended(0, 1, 25);
  listener.stage_began(1, 25);
  listener.counted(0, {.region_runs = {0, 1}}, timings);
  listener.stage_ended(1, 0, 35);

  const Counters counters = listener.take();
  const StageCounters& first = counters.stages[0];
  CHECK(first.grid_steps == 3);
  CHECK(first.flops == 300);
  CHECK(first.vmem.read_bytes == 21);
  CHECK(first.instructions[1][mxu] == 20);
  CHECK(first.instructions[2][dma_wait] == 5);
  CHECK(counters.stages[1].start == 25);
  CHECK(counters.total().cycles == 35);
  CHECK(counters.total().causes[mxu] == 30);
  CHECK(counters.total().causes[dma_wait] == 5);
}

TEST_CASE("a DMA counts at both of its ends") {
  const Program program = program_with_a_dma();
  CounterListener listener(program);
  listener.stage_began(0, 0);
  sim::Tally tally{.hbm = std::vector<Traffic>(2)};
  tally.count({.tensor = 0, .bytes = 1});
  tally.count({.tensor = 0, .uses_vmem = false, .bytes = 10});
  tally.count({.tensor = 1, .is_write = true, .bytes = 100});
  tally.count({.tensor = -1, .bytes = 1000});
  listener.counted(0, tally, {});
  listener.stage_ended(0, 0, 0);
  const Totals total = listener.take().total();
  CHECK(total.hbm_transfers == 3);
  CHECK(total.hbm[0].read_bytes == 11);
  CHECK(total.hbm[1].write_bytes == 100);
  CHECK(total.vmem.write_bytes == 1001);
  CHECK(total.vmem.read_bytes == 1100);
}

TEST_CASE("an element's writer is the last step that wrote it, through any view") {
  const Program program = program_with_a_dma();
  WriterListener listener(program);
  const auto write_row = [&](int core, int32_t step, int32_t row) {
    listener.step_began(core, std::vector{step}, 0);
    listener.transfer_issued({.core = core, .tensor = 1, .is_write = true, .box = {2, {row, 0}, {1, 64}}});
  };
  listener.stage_began(1, 0);
  write_row(0, 5, 2);
  write_row(1, 6, 3);
  write_row(0, 7, 2);

  const auto writer = [&](const Shape& index) { return listener.writer_of(1, index).value_or(GridStep{-1}); };
  CHECK(writer({1, 63}).indices == std::vector{7});
  CHECK(writer({1, 64}).indices == std::vector{6});
  CHECK(writer({1, 64}).stage == 1);
  CHECK(writer({0, 127}).stage == -1);
}

}  // namespace
}  // namespace tpusim::traces
