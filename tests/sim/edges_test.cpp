// What a real chip allows at the edges of buffers and tensors, and the mistakes that lie just beyond.
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

// The body begins on line 4. Each element of `x` is 1.
driver::Job edge_job(const std::string& body, const std::string& type = "f32") {
  const std::string heading = "kernel test(x: " + type + "[20, 128]) -> (y: " + type +
                              "[20, 128]):\n    input x = 1\n" + "    scratch a: " + type +
                              "[24, 128], done: semaphore";
  return kernel_job(with_body(heading, body));
}

constexpr const char* whole_blocks = "grid i: 2\nblock x[20, 128] at (0, 0), y[20, 128] at (0, 0)\n";

TEST_CASE("an unchecked load may leave its buffer, but what it finds there must not reach an output") {
  for (const std::string type : {"f32", "bf16", "i32"}) {
    INFO(type);
    const std::string load = whole_blocks + std::string("rows = x[ds(16 * i, 20)]\n");
    const std::string masked = load + "y[...] = where(iota((20, 1), 0) < 4, rows, 0)";
    CHECK_THAT(outcome_of(edge_job(masked, type)).error, says("out of bounds: this reads x[16:36, 0:128]"));

    const Ran ran = run_job(edge_job("unchecked_loads()\n" + masked, type));
    CHECK((ran.floats("y")[3 * 128] == 1 && ran.floats("y")[4 * 128] == 0));
    CHECK_THAT(outcome_of(edge_job("unchecked_loads()\nlenient()\n" + load + "y[...] = rows * 1", type)).error,
               says("reaches the output at y[4, 0]; the first such load was of x[16:36, 0:128] at test.tile:8"));
  }
  CHECK_THAT(outcome_of(edge_job("unchecked_loads()\ngrid i: 2\na[24 * i] = 0")).error,
             says("this writes a[24, 0:128]"));
}

TEST_CASE("a constant index out of range is a fault only where it runs") {
  const auto branching = [](const std::string& condition) {
    return edge_job(whole_blocks + ("y[...] = 0\nif " + condition + ":\n    y[0] = x[20]\n    y[ds(-1, 2)] = 1"));
  };
  CHECK(outcome_of(branching("i == 2")).error.empty());
  CHECK_THAT(outcome_of(branching("i == 1")).error, says("test.tile:8: out of bounds: this reads x[20, 0:128]"));
  CHECK(outcome_of(branching("True")).status == 2);
}

TEST_CASE("a negative index counts from the end, except in an imported kernel") {
  const std::string body = whole_blocks + std::string("y[...] = x[-1]");
  CHECK(outcome_of(edge_job(body)).error.empty());
  CHECK_THAT(outcome_of(edge_job("imported()\n" + body)).error, says("this reads x[-1, 0:128]"));
}

TEST_CASE("a DMA of whole tiles may end in a tensor's padding") {
  const auto copying = [](const std::string& start, const std::string& work = "pass") {
    return edge_job("grid i: 3\nrows, part = ds(" + start + ", 8), a.at[0:8]\nstart_copy(x.at[rows], part, done)\n" +
                    "wait_copy(part, done)\n" + work + "\nstart_copy(part, y.at[rows], done)\nwait_copy(part, done)");
  };
  CHECK(run_job(copying("8 * i")).floats("y") == std::vector<float>(size_t{20} * 128, 1));
  CHECK_THAT(outcome_of(copying("7 * i")).error, says("out of bounds: this DMA reads x[14:22, 0:128]"));
  CHECK_THAT(outcome_of(copying("8 * i", "a[0] = a[7]")).error,
             says("uninitialised data reaches the output at y[16, 0]"));
}

TEST_CASE("blocks that are placed by element may overlap") {
  const Ran ran = run_kernel(R"(
    kernel test(x: i32[24, 128]) -> (y: i32[32, 128]):
        input x = range(24)
        grid i: 2
        block x[16, 128] at (ds(8 * i, 16), 0), y[16, 128] at (i, 0)
        y[...] = x[...])");
  for (int row = 0; row < 32; ++row) CHECK(ran.integers("y")[size_t{128} * row] == (row < 16 ? row : row - 8));
}

TEST_CASE("words of packed rows keep their contents through a reshape") {
  const Ran ran = run_kernel(R"(
    kernel test() -> (y: i32[4, 128]):
        scratch halves: i16[4, 256]
        grid i: 1
        block y[4, 128] at (0, 0)
        halves[...] = i16(1000 * iota((4, 256), 0) + iota((4, 256), 1))
        y[...] = halves.bitcast(i32).reshape(4, 128)[...])");
  CHECK(ran.integers("y")[128 + 5] == (1133 << 16) + 133);
  CHECK(ran.integers("y")[256] == (3000 << 16) + 2000);
}

TEST_CASE("a block may be revisited if the stage reads it back") {
  const auto adding = [](int blocks) {
    return kernel_job(R"(
    kernel test(x: f32[8 * n, 128]) -> (x: f32[8 * n, 128]):
        input x = 1
        old = x
        grid p: 3, i: n
        block old[8, 128] at (i, 0), x[8, 128] at (i, 0)
        x[...] = old[...] + 1)",
                      {}, R"({"shape": {"n": )" + std::to_string(blocks) + "}}");
  };
  CHECK(run_job(adding(3)).floats("x") == std::vector<float>(size_t{24} * 128, 4));
  // With two blocks, the fetch of the next visit starts before this one's write-back has ended.
  CHECK_THAT(outcome_of(adding(2)).error, says("race: this DMA reads x[0:8, 0:128]"));
}

TEST_CASE("an aliased output that is never stored to gets a warning") {
  const Outcome outcome =
      outcome_of(kernel_job("kernel test(x: f32[8]) -> (x: f32[8]):\n    grid i: 1\n    block x[8] at 0"));
  CHECK_THAT(outcome.warnings.at(0), says("test.tile:3: the output block of x is never stored to"));
}

TEST_CASE("a false promise or assertion is a fault, and a true one costs nothing") {
  const auto storing_at = [](const std::string& row) {
    return edge_job(whole_blocks + ("y[...] = 0\ny[" + row + "] = 1"));
  };
  CHECK(run_job(storing_at("multiple_of(6 * i, 3)")).cycles == run_job(storing_at("6 * i")).cycles);
  const driver::Job lying = storing_at("multiple_of(6 * i, 4)");
  CHECK_THAT(outcome_of(lying, {.timing_only = true}).error,
             says("test.tile:7: false promise: 6 is not a multiple of 4"));
  CHECK(outcome_of(storing_at("where(i == 0, multiple_of(6 * i, 4), 8)")).error.empty());
  CHECK(outcome_of(edge_job("unchecked_loads()\n" + std::string(whole_blocks) + "y[...] = 0\n" +
                            "rows = ds(multiple_of(99 * i, 8), 8 - 8 * i, most=8)\nstart_copy(x.at[rows], a.at[rows], "
                            "done)\nwait_copy(a.at[rows], done)"))
            .error.empty());
  CHECK(outcome_of(lying, {.check = false}).error.empty());
  CHECK_THAT(outcome_of(edge_job("grid i: 4\nassert i < 3, 'too far'")).error,
             says("test.tile:5: this assertion does not hold: too far\n  at grid step (i=3)"));
}

}  // namespace
}  // namespace tpusim::testing
