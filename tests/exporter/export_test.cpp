// Whether a module computes the right values is tested with JAX, in python/tests/pallas/export/.
#include "exporter/export.hpp"

#include "driver/job/kernel_source.hpp"
#include "exporter/python/text.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {
namespace {

exporter::Exported export_of(const driver::Job& job) { return exporter::export_job(driver::compile_job(job)); }

// The body starts at line 2.
exporter::Exported export_body(const std::string& body, const std::string& json = "{}") {
  return export_of(kernel_job("kernel k(x: f32[32, 128], t: i32[4]) -> (y: f32[32, 128]):\n" + body, {}, json));
}

const std::string blocks = R"(    grid i: 4
    block x[8, 128] at (i, 0)
    block y[8, 128] at (i, 0)
)";

TEST_CASE("every library kernel exports") {
  for (const std::string& name : driver::library_kernel_names()) {
    INFO(name);
    const exporter::Exported exported = export_of(driver::example_job(name));
    CHECK_THAT(exported.source, says("\ndef " + name + "(") && says("pl.pallas_call(") && !says("import tpusim"));
  }
}

TEST_CASE("a module has the author's names, source lines and loops") {
  const std::string source = export_body(blocks + R"(    doubled = x[...] * 2
    y[...] = 0
    for row in range(8):
        y[row] += doubled[7 - row]
)")
                                 .source;
  CHECK_THAT(source, says(R"(
    # test.tile:5: doubled = x[...] * 2
    doubled = x_ref[...] * 2.0
    # test.tile:6: y[...] = 0
    y_ref[...] = jnp.zeros((8, 128), jnp.float32)
    for row in range(8):
        # test.tile:8: y[row] += doubled[7 - row]
        y_ref[row] += doubled[7 - row]
)"));
  CHECK_THAT(source, says("pl.BlockSpec((8, 128), lambda i: (i, 0))") && !says("def _dot"));
}

TEST_CASE("a module's VMEM limit covers what the kernel needs") {
  const std::string job =
      R"({"kernel": "matmul", "shape": {"m": 4096, "k": 4096, "n": 4096}, "vmem_limit_mib": "max", )";
  CHECK_THAT(export_of(job_from(job + R"("tiling": {"block_m": 256}})")).source, says("VMEM_LIMIT_BYTES = 16 * 2**20"));
  // Two buffers of each of three bf16 blocks, and f32 sums, are 64 MiB.
  const std::string source =
      export_of(job_from(job + R"("tiling": {"block_m": 2048, "block_k": 2048, "block_n": 2048}})")).source;
  const std::string setting = "VMEM_LIMIT_BYTES = ";
  const int mebibytes = std::stoi(source.substr(source.find(setting) + setting.size()));
  CHECK(mebibytes > 64);
  CHECK(mebibytes <= 128);
}

TEST_CASE("a grid is parallel in Pallas only where its steps are independent") {
  const std::string copy = "    block x[8, 128] at (i, 0)\n    block y[8, 128] at (i, 0)\n    y[...] = x[...]\n";
  const std::string counter = "    scratch n: i32[1] in smem\n    n[0] = 0\n";
  const std::string two_cores = R"({"chip": "v5p"})";
  CHECK_THAT(export_body("    grid i: parallel(4)\n" + copy).source, says(R"(=("parallel",))"));
  CHECK_THAT(export_body(counter + "    grid i: parallel(4)\n" + copy).source, says(R"(=("arbitrary",))"));
  CHECK_THAT(export_body(counter + "    grid i: parallel(4)\n" + copy, two_cores).source,
             says("grid=(2, 2)") && says(R"(=("parallel", "arbitrary"))"));
  const exporter::Exported uneven = export_body(counter + "    grid i: parallel(3)\n" + copy, two_cores);
  REQUIRE(uneven.other_warnings.size() == 1);
  CHECK_THAT(uneven.other_warnings[0], says("test.tile:4: this grid runs on one core"));
}

TEST_CASE("what Pallas cannot express is refused by its line") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"    prefetch t\n" + blocks + "    y[...] = f32(reduce_sum(t[...], 0))\n",
       ":6: Pallas loads one element of SMEM"},
      {"    other = y\n" + blocks + "    block other[8, 128] at (0, 0)\n    y[...] = 0\n    other[...] = 1\n",
       ":6: a `pallas_call` writes a tensor through one block"},
      {"    scratch s: semaphore\n    start_copy(x, y, s)\n    wait_copy(y, s)\n    signal(s)\n",
       ":5: in Pallas a semaphore counts either"},
      {"    scratch s: semaphore\n    start_remote_copy(x, y, s, s, 0)\n", ":3: in Pallas a remote copy needs a mesh"},
      {blocks + "    y[...] = f32(u8(x[...]) @ full((128, 128), 1, u8))\n", ":5: Pallas has no product of u8"},
      {blocks + "    a = x[...].reshape((2, 4, 128))\n    y[...] = gather(a, i32(a), 0).reshape((8, 128))\n",
       ":6: the TPU's compiler gathers only along the last two axes"},
      {"    scratch v: i32[8, 128]\n    v[...] = 0\n    grid i: 4\n    block y[8, 128] at (int(v[0, 0]) + i, 0)\n    "
       "y[...] = 0\n",
       ":3: Pallas computes the grid's extents and the blocks' indices before"},
      {"    grid i: 4\n    block y[8, 128] at (int(reduce_max(iota((1, 128), 1), 1)) * 0 + int(reduce_min(iota((1, "
       "128), 1) + i, 1)), 0)\n    y[...] = 0\n",
       ":3: in Pallas a block's index can depend only on scalars"},
      {"    grid i: 4\n    x = x.bitcast(bf16)\n    block x[16, 128] at (i, 0)\n    block y[8, 128] at (i, 0)\n    "
       "y[...] = f32(x[:8])\n",
       ":4: Pallas has no block of a tensor that is bitcast"},
  }));
  const std::string source = body;
  CHECK_THROWS_WITH(export_body(source), says("test.tile" + message));
}

TEST_CASE("assembly is not exported") {
  CHECK_THROWS_WITH(export_of(assembly_job("s0 = smov 1\n")), says("export the .tile file"));
}

TEST_CASE("a user's text cannot leave its string, docstring or comment") {
  const std::string text = "a\"\"\"\\\r\nb\x01\xff\xc3\xa9\xe2\x80\xae\xed\xa0\x80";
  CHECK(exporter::string_literal(text) == R"("a\"\"\"\\\x0d\x0ab\x01\xffé\u202e\xed\xa0\x80")");
  CHECK(exporter::docstring_text("\"\"\"\\\n\r") == "\\\"\\\"\\\"\\\\\n\\x0d");
  CHECK(exporter::comment_text("a\rb\nc\fd") == R"(a\x0db\x0ac\x0cd)");
}

TEST_CASE("a user's name cannot be a keyword, or hide a name of the module") {
  exporter::NameSet taken;
  std::vector<std::string> names;
  for (const char* wanted : {"lambda", "lambda_", "jnp", "_dot", "a.b()", "2x", "", "q"})
    names.push_back(exporter::take_name(wanted, taken));
  CHECK(names == std::vector<std::string>{"lambda_", "lambda__2", "jnp_", "x_dot", "a_b__", "x2x", "x", "q"});
}

TEST_CASE("a mesh's axis and a file's name stay text") {
  const std::string source = export_body(blocks + "    y[...] = x[...] + chip_index()  #@ a\x0c);exit(:9\n",
                                         R"({"mesh": {"a\"),exit(\n": 2}})")
                                 .source;
  CHECK_THAT(source, says(R"x(lax.axis_index("a\"),exit(\x0a"))x") && says(R"(# a\x0c);exit(:9)"));
}

}  // namespace
}  // namespace tpusim::testing
