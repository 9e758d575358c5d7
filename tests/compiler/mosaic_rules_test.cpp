// Each rule of the TPU's compiler, with an access that breaks it and its nearest neighbours that do not.
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

// The statements begin on line 6.
std::vector<Warning> objections(const std::string& statements, const std::string& chip = "v5e") {
  const std::string heading = R"(kernel test(table: i32[4], far: f32[64, 2880], packed: bf16[64, 128]) -> ():
    scratch wide: f32[64, 512], narrow: f32[64, 128], half: bf16[64, 128], pairs: bf16[8, 2, 128], done: semaphore
    prefetch table
    grid i: 4
    t = table[i])";
  const std::string settings = R"({"chip": ")" + chip + "\"}";
  return driver::compile_job(kernel_job(with_body(heading, statements), {}, settings)).warnings;
}

std::string kinds_for(const std::string& statements, const std::string& chip = "v5e") {
  std::string kinds;
  for (const Warning& warning : objections(statements, chip)) kinds += name(warning.kind);
  return kinds;
}

TEST_CASE("a proof of alignment follows arithmetic and promises, but not memory") {
  for (const std::string start : {"128 * t", "256 * i - 128", "384 * i // 3", "512 * i // 2 % 256", "min(128 * t, 256)",
                                  "128 if t else 256", "multiple_of(t, 128)", "2 * multiple_of(t, 64)", "3"}) {
    INFO(start);
    CHECK(kinds_for("wide[:, ds(" + start + ", 128)] = 0").empty());
  }
  for (const std::string start :
       {"t", "64 * i", "128 * i + 64", "128 * i // 2", "128 * t % 192", "multiple_of(t, 64)"}) {
    INFO(start);
    CHECK(kinds_for("wide[:, ds(" + start + ", 128)] = 0") == "unaligned_lanes");
  }
  CHECK(kinds_for("for c in loop(0, 512, 128): wide[:, ds(c, 128)] = 0").empty());
  CHECK(kinds_for("for c in loop(0, 384, 96): wide[:, ds(c, 128)] = 0") == "unaligned_lanes");
  CHECK(kinds_for("wide.at[:, ds(128 * t, 128)][:, 5:9] = 0").empty());
}

TEST_CASE("run-time rows must be aligned, unless they are 32 bits and narrow or single") {
  for (const char* right : {"narrow[ds(t, 8)]", "wide[t]", "wide[ds(8 * t, 3)]", "half[ds(8 * t, 8)]", "pairs[t]"}) {
    CHECK(kinds_for(right + std::string(" = 0")).empty());
  }
  for (const char* wrong : {"wide[ds(t, 8)]", "half[t]", "half[ds(4 * t, 8)]", "pairs[0, t]"}) {
    CHECK(kinds_for(wrong + std::string(" = 0")) == "unaligned_rows");
  }
  CHECK(kinds_for("half[ds(8 * t, 8)] = 0", "v6e") == "unaligned_rows");
  CHECK(kinds_for("block packed[64, 128] at (0, 0)\nhalf[0:8] = packed[ds(8 * t, 8)]", "v6e").empty());
}

TEST_CASE("a DMA takes whole tiles, or a whole axis") {
  CHECK(kinds_for("start_copy(far.at[ds(t, 3), 128:384], wide.at[1:4, 0:256], done)").empty());
  CHECK(kinds_for("start_copy(packed.at[ds(8 * t, 8 * i, most=64)], half.at[ds(0, 8 * i, most=64)], done)").empty());
  CHECK(kinds_for("scratch long: f32[64, 3072]\nstart_copy(far, long.at[:, 0:2880], done)").empty());
  CHECK(kinds_for("start_copy(packed.at[0:8], half.at[8:16], done)", "v6e").empty());
  CHECK(kinds_for("start_copy(packed.at[ds(t, 8)], half.at[0:8], done)") == "unaligned_dma");
  CHECK(kinds_for("start_copy(packed.at[ds(0, t, most=64)], half.at[ds(0, t, most=64)], done)") == "unaligned_dma");
  CHECK_THAT(objections("start_copy(far.at[:, 0:200], wide.at[:, 0:200], done)").at(0).text(),
             says("test.tile:6: the TPU's compiler may refuse this: this DMA slices the last axis of far, and its size "
                  "is 200, not a multiple of 128"));
}

TEST_CASE("strides, reshapes of masks and products") {
  CHECK(kinds_for("narrow[1::2] = 0\nhalf.bitcast(i32)[::2] = 0").empty());
  for (const char* wrong : {"half[::2]", "wide[::2]", "narrow[:, ::2]", "narrow[::2, 64:]"}) {
    CHECK(kinds_for(wrong + std::string(" = 0")) == "strided_access");
  }
  CHECK(kinds_for("narrow[:, 0:1] = f32(narrow[0, 0:64].reshape(64, 1) > 0)").empty());
  CHECK(kinds_for("narrow[:, 0:1] = f32((narrow[0, 0:64] > 0).reshape(64, 1))") == "mask_reshape");
  const std::string product = "narrow[:, 0:64] = half[...] @ half[...].T";
  CHECK(kinds_for(product, "v4").empty());
  CHECK(kinds_for(product, "v3") == "product_type");
}

TEST_CASE("one rule that is broken on several lines gives one warning") {
  const std::vector<Warning> warnings = objections("for n in range(3): half[t + n] = 0\nwide[ds(t, 8)] = 0");
  REQUIRE(warnings.size() == 1);
  CHECK(source_of(warnings[0].kind) == "tpu_compiler");
  CHECK_THAT(warnings[0].text(),
             says("say so with multiple_of(x, 8), or index a leading axis instead. Likewise wide at test.tile:7"));
}

}  // namespace
}  // namespace tpusim::testing
