// Assembly and binaries as jobs.
#include <filesystem>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "driver/run/run.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::driver {
namespace {

using testing::assembly_job;
using testing::run_job;

const std::filesystem::path jobs = TPUSIM_SOURCE_DIR "/configs/jobs";

TEST_CASE("the program of every example job survives text and binary") {
  for (const auto& file : std::filesystem::directory_iterator(jobs)) {
    INFO(file.path());
    const CompiledJob compiled = compile_job(load_job(file.path()));
    const std::string binary = encode_binary(compiled.program);
    const Program from_text = parse_assembly(write_assembly(compiled.program, compiled.source_texts()), "a.tasm");
    CHECK((from_text.stages == compiled.program.stages));
    CHECK((encode_binary(from_text) == binary));
    CHECK((decode_binary(binary, "a.tbin") == from_text));
  }
}

TEST_CASE("the hand-written softmax is right") { CHECK(run_job(load_job(jobs / "softmax_assembly.json")).verified()); }

TEST_CASE("an integer literal among floats keeps its value, however large") {
  const auto ran = run_job(assembly_job(R"(
      output y: f32[2]
      vmem b: f32[2]
      semaphore done
      store b[0], 3000000000
      store b[1], -10000000000
      dma b, y, done
      wait b, done)"));
  CHECK(ran.floats("y") == std::vector{3e9F, -1e10F});
}

TEST_CASE("a fault in hand-written assembly names its line") {
  CHECK_THROWS_WITH(run_job(assembly_job("output y: f32[2]\nvmem b: f32[2]\ni = smov 2\nstore b[i], 1")),
                    says("test.tasm:4: out of bounds"));
}

}  // namespace
}  // namespace tpusim::driver
