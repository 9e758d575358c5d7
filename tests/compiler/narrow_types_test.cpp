// Narrow and unsigned types: their arithmetic, their products, their bytes, and views of another width.
#include <fmt/core.h>

#include <cmath>

#include "compiler/formulas.hpp"
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

int nibble_at(int row, int column) { return ((x_at(row, column) + 8) & 15) - 8; }

TEST_CASE("narrow integers wrap, and unsigned ones have no sign") {
  check_tile("i4(k)", nibble_at);
  check_tile("u4(k)", [](int r, int c) { return x_at(r, c) & 15; });
  check_tile("i4(a)", [](int r, int c) { return std::clamp(x_at(r, c), -8, 7); });
  check_tile("u8(k) // 3", [](int r, int c) { return (x_at(r, c) & 255) / 3; });
  check_tile("u32(k) >> 28", [](int r, int c) { return x_at(r, c) < 0 ? 15 : 0; });
  check_tile("u32(k) > 5", [](int r, int c) { return x_at(r, c) < 0 || x_at(r, c) > 5; });
  check_tile("u32(k) % 7", [](int r, int c) { return static_cast<uint32_t>(x_at(r, c)) % 7; });
  check_tile("reduce_min(u32(k | 1), 1) < 15", [](int, int) { return 1; });
  check_tile("u8(two - 3) + i4.bits + fp4.bytes", [](int, int) { return 259.5; });
  CHECK_THAT(refusal_of("u8(k) < -1"), says("-1 is negative, and u8 has no sign"));
  CHECK_THAT(refusal_of("i4(k) + 16"), says("16, which does not fit in i4"));
}

TEST_CASE("any float multiplies any narrow integer") {
  const auto with_nibbles = [](int r, int c) {
    int sum = 0;
    for (int i = 0; i < 16; ++i) sum += x_at(r, i) * nibble_at(i, c);
    return sum;
  };
  for (const char* left : {"f32", "bf16", "f16", "fp8_e4m3", "fp8_e4m3b11", "i8"}) {
    check_tile(fmt::format("{}(a) @ i4(k)", left), with_nibbles);
  }
  check_tile("bf16(a) @ i8(i4(k.T)).T", with_nibbles);
  check_tile("(i4(k).T @ bf16(a).T).T", with_nibbles);
  check_tile("bf16(a) @ fp4(where(iota((16, 16), 0) == iota((16, 16), 1), 1.5, 0))",
             [](int r, int c) { return 1.5 * x_at(r, c); });
  CHECK_THAT(refusal_of("k @ k"), says("integers of up to 8 bits on both"));
  CHECK_THAT(refusal_of("y[...] = f32(i4(k) @ i4(k))", R"({"chip": "v4"})"),
             says("the matrix unit of v4 does not take i4"));
}

TEST_CASE("a product runs at the rate of the types that the chip multiplies") {
  const auto busy_cycles = [](const std::string& chip, const std::string& left, const std::string& right) {
    const std::string source =
        with_body(fmt::format("kernel test(a: {}[1024, 512], b: {}[512, 512]) -> (y: f32[1024, 512]):", left, right),
                  "grid i: 1\nblock a[1024, 512] at (0, 0), b[512, 512] at (0, 0), y[1024, 512] at (0, 0)\ny[...] = "
                  "f32(a[...] @ b[...])");
    const Ran ran = run_kernel(source, {}, fmt::format(R"({{"chip": "{}"}})", chip), timing_only);
    return ran.figure("/utilization/mxu") * ran.figure("/cycles");
  };
  struct Pair {
    const char* chip;
    const char* left;
    const char* right;
    int speedup;
  };
  for (const auto& [chip, left, right, speedup] :
       {Pair{"v5e", "i4", "i4", 4}, Pair{"v5e", "i8", "i4", 2}, Pair{"v6e", "u8", "i8", 2},
        Pair{"v6e", "bf16", "i8", 1}, Pair{"v6e", "fp8_e4m3", "i4", 1}, Pair{"v7x", "fp8_e4m3", "i4", 2},
        Pair{"v7x", "fp8_e4m3", "fp4", 2}, Pair{"v7x", "fp8_e4m3", "i8", 1}, Pair{"v7x", "bf16", "fp4", 1},
        Pair{"v7x", "i8", "i8", 1}, Pair{"v7x", "i4", "i4", 2}}) {
    INFO(chip << ": " << left << " by " << right);
    CHECK(std::abs(busy_cycles(chip, "bf16", "bf16") / busy_cycles(chip, left, right) - speedup) < 0.05);
  }
}

TEST_CASE("a 4-bit tensor moves half a byte for each element") {
  const Ran ran =
      run_kernel(with_body("kernel test(x: i4[256, 128]) -> (y: i4[256, 128]):",
                           "grid i: 2\nblock x[128, 128] at (i, 0), y[128, 128] at (i, 0)\ny[...] = x[...] & 3"));
  CHECK(ran.figure("/hbm/tensors/x/read_bytes") == 256 * 128 * 0.5);
  CHECK(std::ranges::max(ran.integers("y")) == 3);
}

TEST_CASE("a reference may be seen in any width") {
  const auto byte_of = [](int r, int c) { return static_cast<int8_t>(x_at(r / 4, c) * 1000 >> (r % 4 * 8)); };
  const std::string words = "scratch w: i32[16, 16]\nw[...] = k * 1000\n";
  check_statements(words + "y[...] = f32(w.bitcast(i8)[0:16])", byte_of);
  check_statements(words + "y[...] = f32(w.bitcast(i8)[ds(two + 1, 16, 3)])",
                   [&](int r, int c) { return byte_of(3 + 3 * r, c); });
  check_statements(words + "y[...] = f32(w.at[ds(two, 2)].bitcast(u4)[...])",
                   [](int r, int c) { return x_at(2 + r / 8, c) * 1000 >> (r % 8 * 4) & 15; });
  check_statements(words + "w.bitcast(u16)[::2] = 7\ny[...] = f32(w[...])",
                   [](int r, int c) { return (x_at(r, c) * 1000 & ~0xFFFF) | 7; });
  check_statements("scratch w: i4[32, 16]\nw.bitcast(i8)[...] = i8(k)\ny[...] = f32(w[::2])", nibble_at);
  CHECK_THAT(
      refusal_of("scratch w: i8[32, 16]\nw[...] = 0\nprint(w.at[ds(int(k[0, 0]) & 1 | 1, 4)].bitcast(i32)[...])"),
      says("multiple of 4"));
}

TEST_CASE("DMAs move views of another width, and the checker follows them") {
  const auto copying = [](const std::string& statements) {
    return with_body("kernel test(x: f32[16, 16]) -> (y: f32[16, 16]):",
                     "scratch halves: bf16[32, 16]\nscratch done: semaphore\n"
                     "start_copy(x.bitcast(bf16), halves, done)\n" +
                         statements);
  };
  const std::string arrived = "wait_copy(halves, done)\n";
  check_output(run_kernel(copying(arrived + "start_copy(halves.bitcast(u4), y.bitcast(u4), done)\nwait_copy(y, done)"),
                          {{"x", input(16, 16)}}),
               x_at);
  const auto error_of = [&](const std::string& statements) {
    return outcome_of(kernel_job(copying(statements))).error;
  };
  CHECK_THAT(error_of(arrived +
                      "start_copy(halves.at[0:16], y.bitcast(bf16).at[0:16], done)\nwait_copy(halves.at[0:16], done)"),
             says("128 of the 256 elements of the output y are never written, from y[8, 0] on"));
  CHECK_THAT(error_of("print(halves.bitcast(u4)[127, 15])"), says("race"));
}

}  // namespace
}  // namespace tpusim::testing
