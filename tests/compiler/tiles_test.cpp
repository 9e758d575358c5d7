// Tiles, views and blocks, against formulas for each element.
#include <fmt/core.h>

#include <cmath>

#include "compiler/formulas.hpp"
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

void check_elementwise(const std::string& expression, double (*function)(int)) {
  check_tile(expression, [=](int r, int c) { return function(x_at(r, c)); });
}

double sum_over(const std::function<double(int)>& term) {
  double sum = 0;
  for (int i = 0; i < 16; ++i) sum += term(i);
  return sum;
}

TEST_CASE("operators on tiles") {
  check_elementwise("3 - a * two + a / 4", [](int x) { return 3 - 1.75 * x; });
  check_elementwise("-abs(a) ** 3 + a ** 0 + (a + 15) ** -2",
                    [](int x) { return 1 - std::pow(std::abs(x), 3) + std::pow(x + 15, -2); });
  check_elementwise("(a + 15) ** 0.5 + 2 ** (a / 8) + 1.5 ** (a / 8)",
                    [](int x) { return std::sqrt(x + 15) + std::exp2(x / 8.) + std::pow(1.5, x / 8.); });
  check_elementwise("a ** two + a ** (two + 1) + a ** (two - 2)", [](int x) { return x * x + x * x * x + 1.; });
  check_elementwise("(a / 16) ** 65", [](int x) { return std::pow(x / 16., 65); });
  check_elementwise("cdiv(k, 4) * 100 + round_up(k, two)",
                    [](int x) { return 100 * std::ceil(x / 4.) + 2 * std::ceil(x / 2.); });
  check_elementwise("k // 4 * 100 + k % 4", [](int x) -> double {
    const int whole = x / 4;
    return whole * 100 + x % 4;
  });
  check_elementwise("(k << two) + (k >> 1) + (~k & 6 | 1 ^ k)",
                    [](int x) -> double { return x * 4 + (x >> 1) + ((~x & 6) | (1 ^ x)); });
  check_elementwise("(a > 3) & (k != 5) | ~(a >= -9)", [](int x) { return (x > 3 && x != 5) || x < -9 ? 1. : 0.; });
  check_elementwise("where(-2 < a <= two, max(a, 0, 1), min(a, -5))",
                    [](int x) -> double { return -2 < x && x <= 2 ? std::max(x, 1) : std::min(x, -5); });
  check_elementwise("where(two > 1, a, 0) + where(False, a, 7)", [](int x) { return x + 7.; });
  check_elementwise("tanh(a / 8) + log(exp(a)) + erf(a / 8) + floor(a / 4)",
                    [](int x) { return std::tanh(x / 8.) + x + std::erf(x / 8.) + std::floor(x / 4.); });
  check_elementwise("i8(a * 20.5)", [](int x) { return std::clamp(std::trunc(x * 20.5), -128., 127.); });
  check_elementwise("bf16(a + 300)", [](int x) { return 2 * std::nearbyint((x + 300) / 2.); });
  check_elementwise("bf16(a) * (two / 4)", [](int x) { return x / 2.; });
}

TEST_CASE("a run-time step may have either sign") {
  const std::string summing = ":\n    total += i\ny[...] = total";
  check_statements("total = 0\nfor i in range(10, 0, two - 5)" + summing, [](int, int) { return 10 + 7 + 4 + 1; });
  check_statements("total = 0\nfor i in range(1, 6, two)" + summing, [](int, int) { return 1 + 3 + 5; });
  check_statements("total = 0\nfor i in range(1, 6, -two)" + summing, [](int, int) { return 0; });
}

TEST_CASE("products and reductions") {
  check_tile("a @ a", [](int r, int c) { return sum_over([=](int i) { return x_at(r, i) * x_at(i, c); }); });
  check_tile("bf16(a) @ a.T", [](int r, int c) { return sum_over([=](int i) { return x_at(r, i) * x_at(c, i); }); });
  check_tile("i8(a).T @ i8(a)", [](int r, int c) { return sum_over([=](int i) { return x_at(i, r) * x_at(i, c); }); });
  check_tile("(a * 0 + 1.001) @ full((16, 16), 1.0)", [](int, int) { return 16; });
  check_tile("dot(a * 0 + 1.001, full((16, 16), 1.0), 'highest')", [](int, int) { return 16.016; });
  check_tile("reduce_sum(a, 0) - reduce_sum(broadcast(a[:, 0:1], (16, 16)), -1)",
             [](int r, int c) { return sum_over([=](int i) { return x_at(i, c); }) - 16 * x_at(r, 0); });
  check_tile("reduce_max(k[:, 0:2], 1) - reduce_min(k[0:2], 0)",
             [](int r, int c) { return std::max(x_at(r, 0), x_at(r, 1)) - std::min(x_at(0, c), x_at(1, c)); });
}

TEST_CASE("rearranged tiles, also those whose elements repeat") {
  check_tile("iota((16, 16), 0) * 100 + iota((16, 16), 1).T.T", [](int r, int c) { return r * 100 + c; });
  check_tile("a[3] + a[:, 5][:, None] + a[-1, -2]",
             [](int r, int c) { return x_at(3, c) + x_at(r, 5) + x_at(15, 14); });
  check_tile("concatenate([a[1::2], a[::2]], 0)", [](int r, int c) { return x_at(r < 8 ? 2 * r + 1 : 2 * r - 16, c); });
  check_tile("concatenate([broadcast(a[:, 0:1], (16, 8))] * 2, 1)", [](int r, int) { return x_at(r, 0); });
  check_tile("roll(a, two, 1) + roll(a, -1, 0)",
             [](int r, int c) { return x_at(r, (c + 14) % 16) + x_at((r + 1) % 16, c); });
  check_tile("transpose(a.reshape(4, 4, -1), (1, 0, 2)).reshape(16, 16)",
             [](int r, int c) { return x_at(r % 4 * 4 + r / 4, c); });
  check_tile("iota((4, 64), 0).reshape(16, 16) + iota((8, 2, 16), 1).reshape(16, 16)",
             [](int r, int) { return (r >> 2) + r % 2; });
  check_tile("iota((32, 16), 0)[3:19, None][:, 0]", [](int r, int) { return r + 3; });
  check_tile("(a.bitcast(i32) & 0x7FFFFFFF).bitcast(f32)", [](int r, int c) { return std::abs(x_at(r, c)); });
  check_tile("(i16(k).bitcast(i32) >> 16).bitcast(i16)", [](int r, int c) {
    return r % 2 == 0 ? x_at(r + 1, c) : x_at(r, c) < 0 ? -1 : 0;
  });
}

TEST_CASE("views of memory") {
  check_tile("x[two + 1] + x[:, ds(two, 1)]", [](int r, int c) { return x_at(3, c) + x_at(r, 2); });
  check_tile("x.at[1::2].at[ds(two, 3, 2)][two]", [](int, int c) { return x_at(13, c); });
  check_tile("x.reshape(4, 2, 32)[two, 1, 16:]", [](int, int c) { return x_at(11, c); });
  check_tile("x.at[8:16].reshape(128)[ds(two, 16)]", [](int, int c) { return x_at(8 + (c + 2) / 16, (c + 2) % 16); });
  check_statements("y[...] = 1\ny[::2, 4:] += a[0:8, 0:12]\ny[15] = two",
                   [](int r, int c) { return r == 15 ? 2 : 1 + (r % 2 == 0 && c >= 4 ? x_at(r / 2, c - 4) : 0); });
  check_statements("y[...] = 9\nstore(y.at[...], a, iota((16, 1), 0) < two)",
                   [](int r, int c) { return r < 2 ? x_at(r, c) : 9; });
  check_statements(
      "scratch h: bf16[16, 16]\nh[...] = bf16(a)\nodd = (h.bitcast(i32)[...] & 0xFFFF0000).bitcast(f32)\ny[...] = "
      "concatenate([odd, odd], 0)",
      [](int r, int c) { return x_at(r % 8 * 2 + 1, c); });
  check_statements("y[...] = 0\nfor j in loop(two + 1):\n    y[...] += a\n    a = a * 2",
                   [](int r, int c) { return 7 * x_at(r, c); });
}

TEST_CASE("blocks cover a tensor that they do not divide, with any number of buffers and cores") {
  const int buffers = GENERATE(1, 2, 3);
  const std::string chip = GENERATE("v5e", "v4");
  const driver::Job job = kernel_job(fmt::format(R"(
      kernel test(x: f32[36, 300]) -> (y: f32[36, 300]):
          grid i: parallel(5), j: 3, p: 2
          block x[8, 128] at (i, j) buffers {0}
          block y[8, 128] at (i, j) buffers {0}
          if p == 0:
              y[...] = i * 1000 + j * 100
          y[...] += x[...] * (last(p) + p))",
                                                 buffers),
                                     {{"x", input(36, 300)}}, R"({"chip": ")" + chip + "\"}");
  const Ran ran = run_job(job);
  check_output(ran, [](int r, int c) { return (r >> 3) * 1000 + (c >> 7) * 100 + 3 * x_at(r, c); });
  CHECK(ran.compiled.program.stages[0].cores == (chip == "v4" ? 2 : 1));
  CHECK(ran.figure("/hbm/read_bytes") == 36 * 300 * 4);
  CHECK(ran.figure("/hbm/write_bytes") == 36 * 300 * 4);
  CHECK(ran.cycles == run_job(job, timing_only).cycles);
}

TEST_CASE("index maps read tables, and extents come at run time") {
  const std::string source = R"(
      kernel test(x: f32[32, 128], order: i32[4], count: i32[1], shifts: i32[4]) -> (y: f32[32, 128]):
          input order = [3, 3, 0, 1], shifts = [10, 20, 30, 40]
          stage clear:
              grid i: 4
              block y[8, 128] at (i, 0)
              y[...] = -1
          stage gather:
              prefetch order, count
              grid i: parallel(count[0])
              block x[8, 128] at (order[i], 0), y[8, 128] at (i, 0)
              block shifts[None] at (i,) in smem
              y[...] = x[...] + shifts[...])";
  const int count = GENERATE(0, 1, 3, 4);
  const std::string chip = GENERATE("v5e", "v5p");
  const Ran ran = run_kernel(source, {{"x", input(32, 128)}},
                             fmt::format(R"({{"chip": "{}", "inputs": {{"count": {}}}}})", chip, count));
  const std::vector order{3, 3, 0, 1};
  check_output(ran, [&](int r, int c) {
    const int step = r / 8;
    return step < count ? x_at(order[step] * 8 + r % 8, c) + 10 * (step + 1) : -1;
  });
  if (count == 4) CHECK(ran.figure("/hbm/tensors/x/read_bytes") == 3 * 8 * 128 * 4);
}

TEST_CASE("stages pass tensors on, and a tensor is updated in place") {
  const Ran ran = run_kernel(R"(
      def scale(source, target, factor):
          stage scaled:
              grid i: 2
              block source[8, 128] at (i, 0), target[8, 128] at (i, 0)
              target[...] = source[...] * factor
      kernel test(y: f32[16, 128]) -> (y: f32[16, 128]):
          tensor between: f32[16, 128]
          scale(y, between, 2)
          scale(between, y, 5))",
                             {{"y", input(16, 128)}});
  check_output(ran, [](int r, int c) { return 10 * x_at(r, c); });
  CHECK(ran.compiled.program.stages.at(1).name == "scaled_2");
}

TEST_CASE("a DMA may outlive a grid step, and have a run-time size") {
  const Ran ran = run_kernel(R"(
      kernel test(x: f32[32, 128]) -> (y: f32[32, 128]):
          scratch rows: f32[2, 8, 128], done: semaphore[2]
          def part(step):
              return rows.at[step % 2, ds(0, step + 1, most=8)]
          def fetch(step):
              rows[step % 2] = 0
              start_copy(x.at[ds(8 * step, step + 1, most=8)], part(step), done.at[step % 2])
          fetch(0)
          grid i: 4
          block y[8, 128] at (i, 0)
          if i < last(i):
              fetch(i + 1)
          wait_copy(part(i), done.at[i % 2])
          y[...] = rows[i % 2])",
                             {{"x", input(32, 128)}});
  check_output(ran, [](int r, int c) { return r % 8 <= r / 8 ? x_at(r, c) : 0; });
  CHECK(ran.figure("/hbm/read_bytes") == (1 + 2 + 3 + 4) * 128 * 4);
}

}  // namespace
}  // namespace tpusim::testing
