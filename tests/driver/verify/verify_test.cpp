#include <cmath>

#include "driver/tensors/tensor_file.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::driver {
namespace {

using Values = std::map<std::string, std::vector<float>>;

// Runs a kernel that just gives out `got`, as matrices of `rows` rows.
Verification verify_outputs(const Values& got, const Values& expected, int64_t rows, const std::string& keys) {
  std::string inputs;
  std::string outputs;
  std::string body;
  Tensors tensors;
  for (const auto& [name, values] : got) {
    const Type type{DType::f32, {rows, std::ssize(values) / rows}};
    tensors["in_" + name] = Tensor::from_floats(type, values);
    inputs += fmt::format("in_{}: {}, ", name, to_string(type));
    outputs += fmt::format("{}: {}, ", name, to_string(type));
    body += fmt::format("    start_copy(in_{0}, {0}, s.at[0])\n    wait_copy({0}, s.at[0])\n", name);
  }
  Job job = testing::kernel_job(
      fmt::format("kernel given({}) -> ({}):\n    scratch s: semaphore[1]\n{}", inputs, outputs, body), tensors, keys);
  for (const auto& [name, values] : expected)
    job.expected[name] = std::make_shared<const Tensor>(Tensor::from_floats(tensors.at("in_" + name).type, values));
  return testing::run_job(job).verification.value();
}

Verification verify_values(const std::vector<float>& got, const std::vector<float>& expected, double tolerance) {
  return verify_outputs({{"y", got}}, {{"y", expected}}, 2, fmt::format(R"({{"tolerance": {}}})", tolerance));
}

// Attention for one head, a block of queries at a time.
const std::string attention = R"(
    kernel mine(q: bf16[1, 1, 512, 128], k: bf16[1, 1, 512, 128], v: bf16[1, 1, 512, 128]) -> (out: bf16[1, 1, 512, 128]):
        param causal = True
        reference("flash_attention")
        grid i: 4
        block q[None, None, 128, 128] at (0, 0, i, 0)
        block k[None, None, 512, 128] at (0, 0, 0, 0)
        block v[None, None, 512, 128] at (0, 0, 0, 0)
        block out[None, None, 128, 128] at (0, 0, i, 0)
        scores = (q[...] @ k[...].T) * (1 / sqrt(128))
        scores = where(iota((128, 512), 1) <= iota((128, 512), 0) + 128 * i, scores, -inf)
        weights = exp(scores - reduce_max(scores, 1))
        out[...] = bf16((bf16(weights) @ v[...]) / reduce_sum(weights, 1))
)";

std::string with_bug(std::string source, const std::string& right, const std::string& wrong) {
  return source.replace(source.find(right), right.size(), wrong);
}

const std::string doubling = R"(
    kernel twice(x: f32[16, 128]) -> (y: f32[16, 128]):
        grid i: 2
        block x[8, 128] at (i, 0)
        block y[8, 128] at (i, 0)
        y[...] = 2 * x[...]
)";

TEST_CASE("the error is the relative L2 norm, over the elements that are defined") {
  const Verification close = verify_values({3, 4.5, 99, INFINITY}, {3, 4, NAN, INFINITY}, 0.11);
  CHECK(close.passed);
  CHECK(close.relative_l2_error == Approx(0.1));
  CHECK(close.max_abs_error == 0.5);
  CHECK(close.compared == 3);
  CHECK(close.skipped == 1);
  CHECK(close.worst.empty());
  CHECK_FALSE(verify_values({3, 4.5}, {3, 4}, 0.09).passed);
  CHECK(verify_values({0, 0}, {0, 0}, 0).passed);
  CHECK_FALSE(verify_values({0, 1}, {0, 0}, 0.01).passed);
}

TEST_CASE("an output that should be all zeros is measured against the largest other one") {
  const Verification found =
      verify_outputs({{"dk", {0, 0.5}}, {"dv", {60, 80}}}, {{"dk", {0, 0}}, {"dv", {60, 80}}}, 1, "{}");
  CHECK(found.relative_l2_error == Approx(0.5 / 100));
}

TEST_CASE("a NaN fails at any tolerance, and leads the worst elements") {
  const Verification wrong = verify_values({1, 2, 3, 4, 5, 6, NAN, 9}, std::vector<float>(8, 1), 1e9);
  CHECK_FALSE(wrong.passed);
  CHECK(wrong.not_finite == 1);
  std::vector<Shape> indices;
  for (const Mismatch& mismatch : wrong.worst) indices.push_back(mismatch.index);
  CHECK(indices == std::vector<Shape>{{1, 2}, {1, 3}, {1, 1}, {1, 0}, {0, 3}});
}

TEST_CASE("against a file, one wrong row fails although the whole is close, unless the job has a tolerance") {
  std::vector<float> expected(512 * 4, 1);
  std::fill_n(expected.begin() + 12, 4, 1e-3F);
  std::vector<float> got = expected;
  std::fill_n(got.begin() + 12, 4, 0);
  const Verification found = verify_outputs({{"y", got}}, {{"y", expected}}, 512, "{}");
  CHECK(found.relative_l2_error < found.tolerance);
  CHECK(found.tolerance == 1e-4);
  CHECK(found.patterns == std::vector<std::string>{"y is wrong in row 3; all of them are 0"});
  CHECK(found.outputs.at(0).wrong_ranges == std::vector<std::vector<IndexRange>>{{{3, 3}}, {{0, 3}}});
  CHECK(verify_outputs({{"y", got}}, {{"y", expected}}, 512, R"({"tolerance": 1e-4})").passed);
}

TEST_CASE("the outputs that a user keeps come from the plain inputs, and the verdict from the probes") {
  const Job right = testing::kernel_job(attention);
  const testing::Ran plain = testing::run_job(right, {.verify = false});
  const testing::Ran kept = testing::run_job(right, {.keeps_outputs = true});
  CHECK(kept.floats("out") == plain.floats("out"));
  CHECK(kept.verified());
  CHECK(testing::run_job(right).cycles == plain.cycles);

  Job stored = right;
  stored.expected["out"] = std::make_shared<const Tensor>(kept.outputs.at("out"));
  CHECK(testing::run_job(stored).verified());

  // Plain logits never overflow.
  Job unsafe = testing::kernel_job(with_bug(attention, " - reduce_max(scores, 1)", ""));
  CHECK_FALSE(testing::run_job(unsafe, {.keeps_outputs = true}).verified());
  unsafe.tolerance = 0.01;
  CHECK(testing::run_job(unsafe).verified());
}

TEST_CASE("verification fails for a wrong mask, scale or index map") {
  REQUIRE(testing::run_kernel(attention).verified());
  const std::vector<std::pair<std::string, std::string>> bugs{
      {"+ 128 * i", "+ 128 * i + 1"},
      {"sqrt(128)", "sqrt(120)"},
      {"block q[None, None, 128, 128] at (0, 0, i, 0)", "block q[None, None, 128, 128] at (0, 0, min(i, 2), 0)"}};
  for (const auto& [right, wrong] : bugs) {
    INFO(wrong);
    const testing::Ran ran = testing::run_kernel(with_bug(attention, right, wrong));
    REQUIRE(ran.verification);
    CHECK_FALSE(ran.verification->passed);
    REQUIRE(ran.verification->worst.size() == 5);
    for (const Mismatch& mismatch : ran.verification->worst) {
      REQUIRE(mismatch.writer);
      CHECK(mismatch.writer->step.at(0).second == mismatch.index[2] / 128);
    }
  }
}

TEST_CASE("expected files verify a user's kernel, and without any it is unverified") {
  const testing::ScratchFolder folder;
  const auto filled = [&](const std::string& name, const Shape& shape, float value) {
    write_npy(folder / name, Tensor::from_floats({DType::f32, shape}, std::vector(element_count(shape), value)));
    return '"' + folder / name + '"';
  };
  const auto run_against = [&](const std::string& expected) {
    return testing::run_kernel(doubling, {},
                               R"({"inputs": {"x": )" + filled("x.npy", {16, 128}, 3) + "}, " + expected + "}");
  };
  const std::string six = filled("six.npy", {16, 128}, 6);
  const std::string five = filled("five.npy", {16, 128}, 5);
  CHECK(run_against(R"("expected.y": )" + six).verified());
  CHECK_FALSE(run_against(R"("expected.y": )" + five).verified());
  CHECK(run_against(R"("tolerance": 0.21, "expected.y": )" + five).verified());
  CHECK_FALSE(testing::run_kernel(doubling).verification);
  const testing::Ran undefined = run_against(R"("expected.y": )" + filled("nan.npy", {16, 128}, NAN));
  CHECK_FALSE(undefined.verification);
  CHECK_THAT(undefined.counters.warnings.at(0).text(), says("nothing was verified"));

  CHECK_THROWS_WITH(run_against(R"("expected.z": )" + six), says("expected.z: twice has no such output"));
  CHECK_THROWS_WITH(run_against(R"("expected.y": )" + filled("short.npy", {8, 128}, 6)),
                    says("short.npy has the shape [8, 128], but the kernel's y is f32[16, 128]"));
}

TEST_CASE("a reference that computes none of the outputs cannot pass them") {
  const std::string renamed =
      with_bug(with_bug(with_bug(attention, "(out:", "(o:"), "block out", "block o"), "out[...]", "o[...]");
  CHECK_THROWS_WITH(testing::run_kernel(renamed), says("reference computes out"));
}

}  // namespace
}  // namespace tpusim::driver
