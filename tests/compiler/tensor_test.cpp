// Tensors that a kernel declares itself, and the buffers of their blocks.
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {

TEST_CASE("a constant tensor may have one value for each row") {
  const Ran ran = run_kernel(R"(
    kernel second_half() -> (out: i32[8, 128]):
        tensor rows: i32[16, 128] = range(16)
        grid i: 1
        block rows[8, 128] at (1, 0)
        block out[8, 128] at (0, 0)
        out[...] = rows[...]
  )");
  const std::vector<int32_t> out = ran.integers("out");
  CHECK(out.front() == 8);
  CHECK(out[127] == 8);
  CHECK(out.back() == 15);
  CHECK(ran.figure("/hbm/tensors/rows/read_bytes") == 8 * 128 * 4);
}

TEST_CASE("a constant tensor's list must fit it") {
  CHECK_THROWS_WITH(run_kernel(R"(
    kernel short_list() -> (out: i32[8, 128]):
        tensor rows: i32[16, 128] = range(3)
  )"),
                    says("this list has 3 elements"));
}

TEST_CASE("a block's buffer is named after its tensor, whatever a function calls it") {
  const Ran ran = run_kernel(R"(
    def whole(matrix):
        block matrix[8, 128] at (0, 0)
        return matrix

    kernel copy(x: f32[8, 128]) -> (y: f32[8, 128]):
        grid i: 1
        x, y = whole(x), whole(y)
        y[...] = x[...]
  )");
  std::vector<std::string> in_vmem;
  for (const Buffer& buffer : ran.compiled.program.stages.front().buffers) {
    if (buffer.space == Space::vmem) in_vmem.push_back(buffer.name);
  }
  CHECK(in_vmem == std::vector<std::string>{"x", "y"});
}

}  // namespace tpusim::testing
