// The built-in functions beyond plain arithmetic, against formulas for each element.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "compiler/formulas.hpp"
#include "harness/catch.hpp"

namespace tpusim::testing {
namespace {

// The columns of a row of x, from its largest element down. Equal ones keep their order.
std::array<int, 16> ranked_columns(int row, int divisor = 1) {
  std::array<int, 16> columns{};
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, {}, [=](int column) { return -(x_at(row, column) / divisor); });
  return columns;
}

TEST_CASE("a division is rounded once, and a power takes any base") {
  check_tile("floor((a + 41) / (a + 41))", [](int, int) { return 1; });
  check_tile("floor(a * 41 / 41)", x_at);
  check_tile("bf16(a + 41) / bf16(a + 41)", [](int, int) { return 1; });
  check_tile("rem(a, 2.5) + rem(a, inf)", [](int r, int c) { return std::fmod(x_at(r, c), 2.5) + x_at(r, c); });
  check_tile("a ** f32(k & 3)", [](int r, int c) { return std::pow(x_at(r, c), x_at(r, c) & 3); });
  check_tile("10000.0 ** bf16(full((16, 16), 0.75))", [](int, int) { return 1000; });
  check_tile("log2(exp2(a))", x_at);
  check_tile("atan2(a, 3)", [](int r, int c) { return std::atan2(x_at(r, c), 3); });
  check_tile("sigmoid(a * 20) + sigmoid(0)", [](int r, int c) { return 1 / (1 + std::exp(-20. * x_at(r, c))) + 0.5; });
}

TEST_CASE("bits are counted and multiplied in the width of their type") {
  check_tile("leading_zeros(i8(k))", [](int r, int c) { return std::countl_zero(static_cast<uint8_t>(x_at(r, c))); });
  check_tile("count_ones(k)", [](int r, int c) { return std::popcount(static_cast<uint32_t>(x_at(r, c))); });
  check_tile("multiply_high(k, 1 << 30)", [](int r, int c) { return x_at(r, c) >> 2; });
  check_tile("multiply_high(u32(k), 8)", [](int r, int c) { return x_at(r, c) < 0 ? 7 : 0; });
  CHECK_THAT(refusal_of("count_ones(a)"), says("this needs integers, but has f32[16, 16]"));
}

TEST_CASE("words are packed and unpacked, element by element") {
  check_tile("pack([k, k + 1], i16) >> 16", [](int r, int c) { return x_at(r, c) + 1; });
  check_tile("unpack(pack([a, a * 2], bf16), 1, bf16)", [](int r, int c) { return 2 * x_at(r, c); });
  check_tile("unpack(k << 8, 1, i8)", x_at);
  check_tile("unpack(i8(k), 0, u4)", [](int r, int c) { return x_at(r, c) & 15; });
  CHECK_THAT(refusal_of("pack([k, k], i8)"), says("i32 holds 4 of i8, but this packs 2 tiles"));
  CHECK_THAT(refusal_of("unpack(k, 2, bf16)"), says("the index is 2, but i32 holds 2 of bf16"));
}

TEST_CASE("gathers and strided rolls wrap round their axis") {
  check_tile("gather(a, k, 1)", [](int r, int c) { return x_at(r, x_at(r, c) & 15); });
  check_tile("gather(a[0:4], k[:, 0:1], 0)", [](int r, int c) { return x_at(x_at(r, 0) & 3, c); });
  check_tile("roll(a, two, 1, stride=3, stride_axis=0)", [](int r, int c) { return x_at(r, (c - 2 - 3 * r) & 15); });
  CHECK_THAT(refusal_of("gather(a, a, 0)"), says("give integers"));
  CHECK_THAT(refusal_of("gather(a, k[0:8], 1)"), says("may differ along axis 1 only"));
}

TEST_CASE("random bits follow their seeds, and round without bias") {
  const auto always = [](int, int) { return 1; };
  check_tile("random_bits((16, 16), 1, two) == random_bits((16, 16), 1, 2)", always);
  check_tile("random_bits((16, 16), 1, 2) != random_bits((16, 16), 2, 1)", always);
  const std::string mean = "bits = random_bits((512, 128), 7)\nmean = reduce_sum(reduce_sum(f32(";
  check_statements(mean + "count_ones(bits)), 0), 1) / 65536\ny[...] = f32(abs(mean - 16) < 0.05)", always);
  for (const char* dtype : {"bf16", "fp8_e5m2", "fp4", "i4"}) {
    check_statements(mean + "stochastic_round(full((512, 128), -2.3), bits, " + dtype +
                         ")), 0), 1) / 65536\ny[...] = f32(abs(mean + 2.3) < 0.008)",
                     always);
  }
  check_tile("stochastic_round(a, random_bits((16, 16), 3), bf16)", x_at);
}

TEST_CASE("argmax, top_k and cumsum") {
  check_tile("argmax(k // 5, 1)", [](int r, int) { return ranked_columns(r, 5)[0]; });
  check_tile("argmin(-a.T, 0).T", [](int r, int) { return ranked_columns(r)[0]; });
  check_tile("argmax(where(iota((16, 16), 1) >= 3, nan, a), 1)", [](int, int) { return 3; });
  check_tile("top_k(a, 16)[0]", [](int r, int c) { return x_at(r, ranked_columns(r)[c]); });
  check_tile("top_k((k // 5).T, 16, 0)[1].T", [](int r, int c) { return ranked_columns(r, 5)[c]; });
  check_tile("top_k(full((16, 16), -inf, bf16), 16)[1]", [](int, int c) { return c; });
  check_tile("cumsum(a, 1) + f32(cumsum(k, 0))", [](int r, int c) {
    int sum = 0;
    for (int i = 0; i < 16; ++i) sum += (i <= c ? x_at(r, i) : 0) + (i <= r ? x_at(i, c) : 0);
    return sum;
  });
  CHECK_THAT(refusal_of("top_k(a, 17)"), says("k is 17; give 1 to 16"));
}

TEST_CASE("a product takes a batch, which broadcasts") {
  const auto dot_of_rows = [](int a, int b) {
    int sum = 0;
    for (int i = 0; i < 16; ++i) sum += x_at(a, i) * x_at(b, i);
    return sum;
  };
  check_tile("(a.reshape(2, 8, 16) @ a.T).reshape(16, 16)", dot_of_rows);
  check_statements("b = a.reshape(2, 8, 16)\ny[...] = concatenate([(b @ b.T).reshape(16, 8)] * 2, 1)",
                   [&](int r, int c) { return dot_of_rows(r, r / 8 * 8 + c % 8); });
  check_tile("(a[0:8] @ concatenate([a[None], -a[None]], 0).T).reshape(16, 16)",
             [&](int r, int c) { return (r < 8 ? 1 : -1) * dot_of_rows(r % 8, c); });
  CHECK_THAT(refusal_of("a.reshape(2, 8, 16) @ a.reshape(4, 16, 4)"), says("do not broadcast"));
}

TEST_CASE("enumerate and zip are Python's") {
  check_tile("sum([i * t for i, t in enumerate([a, a], 1)])", [](int r, int c) { return 3 * x_at(r, c); });
  check_tile("sum([t + n for t, n in zip([a, a], range(5, 9))])", [](int r, int c) { return 2 * x_at(r, c) + 11; });
}

}  // namespace
}  // namespace tpusim::testing
