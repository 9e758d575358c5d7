// Number formats, tensors and generated inputs.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "harness/catch.hpp"
#include "isa/values/fill.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim {
namespace {

using enum DType;
using Kind = Fill::Kind;
constexpr float float_inf = std::numeric_limits<float>::infinity();

struct Format {
  DType dtype;
  int mantissa_bits;
  int bias;
  uint32_t largest_code;

  [[nodiscard]] float value_of(uint32_t code) const {
    const int exponent = static_cast<int>(code >> mantissa_bits);
    const uint32_t mantissa = code % (1U << mantissa_bits) + (exponent == 0 ? 0 : 1U << mantissa_bits);
    return std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - mantissa_bits);
  }
};
constexpr std::array formats{Format{bf16, 7, 127, 0x7F7F},     Format{fp8_e4m3, 3, 7, 0x7E},
                             Format{fp8_e5m2, 2, 15, 0x7B},    Format{f16, 10, 15, 0x7BFF},
                             Format{fp8_e4m3b11, 3, 11, 0x7F}, Format{fp4_e2m1, 1, 1, 7}};

float decoded(DType dtype, uint32_t code) {
  float value = 0;
  decode(dtype, std::as_bytes(std::span(&code, 1)).data(), &value, 1);
  return value;
}

uint32_t encoded(DType dtype, float value) {
  uint32_t code = 0;
  encode(dtype, &value, std::as_writable_bytes(std::span(&code, 1)).data(), 1);
  return code;
}

float rounded(DType dtype, float value) {
  round_to(dtype, &value, 1);
  return value;
}

TEST_CASE("every narrow float has its textbook value, and what lies between two goes to the nearer or the even") {
  const Format format = GENERATE(from_range(formats));
  for (uint32_t code = 0; code < format.largest_code; ++code) {
    const float low = format.value_of(code);
    const float high = format.value_of(code + 1);
    const float middle = low + (high - low) / 2;
    const bool is_right = decoded(format.dtype, code) == low && encoded(format.dtype, high) == code + 1 &&
                          encoded(format.dtype, middle) == code + code % 2 &&
                          rounded(format.dtype, std::nextafter(middle, 0.F)) == low &&
                          rounded(format.dtype, -std::nextafter(middle, float_inf)) == -high;
    if (!is_right) FAIL(name(format.dtype) << " code " << code);
  }
  SUCCEED();
}

TEST_CASE("every stored pattern survives decoding and encoding, NaNs included") {
  const DType dtype =
      GENERATE(bf16, f16, fp8_e4m3, fp8_e5m2, fp8_e4m3b11, fp8_e8m0, fp4_e2m1, i2, i4, i8, i16, u2, u4, u8, u16);
  int changed = 0;
  for (uint32_t code = 0; code < 1U << bit_size(dtype); ++code) {
    changed += encoded(dtype, decoded(dtype, code)) != code ? 1 : 0;
  }
  CHECK(changed == 0);
}

TEST_CASE("floats overflow to infinity, or to NaN where there is none") {
  CHECK(rounded(bf16, std::numeric_limits<float>::max()) == float_inf);
  CHECK(rounded(fp8_e5m2, 61439) == 57344);
  CHECK(rounded(fp8_e5m2, -61440) == -float_inf);
  CHECK(rounded(fp8_e4m3, 464) == 448);
  CHECK(std::isnan(rounded(fp8_e4m3, 465)));
  CHECK(std::isnan(rounded(fp8_e4m3, float_inf)));
  CHECK(rounded(f16, 65520) == float_inf);
  CHECK(std::isnan(rounded(fp8_e4m3b11, 31)));
  CHECK(rounded(fp4_e2m1, -float_inf) == -6);
  CHECK(std::isnan(rounded(fp8_e8m0, -1)));
  CHECK(rounded(fp8_e8m0, 5) == 4);
  for (const Format& format : formats) {
    if (format.dtype == fp4_e2m1) continue;
    CHECK(std::isnan(rounded(format.dtype, std::bit_cast<float>(0x7F800001))));
    CHECK(std::isnan(rounded(format.dtype, std::bit_cast<float>(0xFFFFFFFF))));
  }
}

TEST_CASE("tensors saturate floats into integers, and wrap integers") {
  const std::vector<float> values{-2.9F, 2.9F, 3e9F, -3e9F, float_inf, std::nanf("")};
  const auto as = [&](DType dtype) { return Tensor::from_floats({dtype, {6}}, values).integers(); };
  CHECK(as(i8) == std::vector{-2, 2, 127, -128, 127, 0});
  CHECK(as(i32) == std::vector{-2, 2, INT32_MAX, INT32_MIN, INT32_MAX, 0});
  CHECK(as(i4) == std::vector{-2, 2, 7, -8, 7, 0});
  CHECK(as(u8) == std::vector{0, 2, 255, 0, 255, 0});
  CHECK(Tensor::from_floats({u32, {6}}, values).floats() == std::vector<float>{0, 2, 3e9F, 0, 0x1p32F, 0});
  CHECK(as(boolean) == std::vector{1, 1, 1, 1, 1, 1});
  CHECK(Tensor::from_integers({i8, {3}}, std::vector{128, -129, 257}).floats() == std::vector{-128.F, 127.F, 1.F});
  CHECK(Tensor::from_integers({i32, {2}}, std::vector{257, 259}).converted(bf16).floats() == std::vector{256.F, 260.F});
  CHECK_THROWS_WITH(Tensor::from_floats({f32, {7}}, values), says("f32[7] needs 7 values, not 6"));
}

TEST_CASE("poison is found, and no other NaN is taken for it") {
  const DType dtype = GENERATE(f32, bf16, f16);
  std::vector<float> values(5000, std::nanf(""));
  CHECK(find_poison(dtype, Tensor::from_floats({dtype, {5000}}, values).bytes.data(), 5000) == -1);
  values[4321] = values[4999] = -Tensor::poisoned({dtype, {1}}).floats()[0];
  CHECK(find_poison(dtype, Tensor::from_floats({dtype, {5000}}, values).bytes.data(), 5000) == 4321);
}

TEST_CASE("normal inputs follow the normal distribution, each independent of the others") {
  constexpr int count = 100'001;
  std::vector<float> values = generate({Kind::normal, 3, 2}, {f32, {count}}, 1, "q").floats();
  for (const int lag : {1, 512, 1024}) {
    double products = 0;
    for (int i = lag; i < count; ++i) products += (values[i] - 3) * (values[i - lag] - 3) / 4;
    CHECK(std::abs(products) < 4 * std::sqrt(count));
  }
  std::ranges::sort(values);
  double distance = 0;
  for (int i = 0; i < count; ++i) {
    distance = std::max(distance, std::abs(std::erfc((3 - values[i]) / std::sqrt(8.)) / 2 - (i + 0.5) / count));
  }
  CHECK(distance < 1.63 / std::sqrt(count));  // Kolmogorov-Smirnov, at 1%
}

TEST_CASE("an input depends on its seed and name, and not on the host") {
  const auto hash = [](uint64_t seed, std::string_view name) {
    const Tensor tensor = generate({}, {f32, {3000}}, seed, name);
    return std::accumulate(tensor.bytes.begin(), tensor.bytes.end(), uint32_t{0},
                           [](uint32_t sum, std::byte byte) { return 31 * sum + std::to_integer<uint32_t>(byte); });
  };
  CHECK(hash(0, "q") == 0x91065854);
  CHECK(hash(0, "q") != hash(1, "q"));
  CHECK(hash(0, "q") != hash(0, "k"));
}

TEST_CASE("integer fills") {
  const auto drawn = [](const Fill& fill, const Shape& shape) {
    return generate(fill, {i32, shape}, 0, "x").integers();
  };
  const std::vector<int32_t> uniform = drawn({Kind::uniform, -1, 2}, {4000});
  for (int value = -1; value <= 2; ++value) CHECK(std::ranges::count(uniform, value) == Approx(1000).margin(110));

  const std::vector<int32_t> pages = drawn({Kind::shuffled, 0, 50}, {100});
  std::vector<int32_t> each(50);
  std::iota(each.begin(), each.end(), 0);
  CHECK(std::is_permutation(each.begin(), each.end(), pages.begin()));
  CHECK(std::is_permutation(each.begin(), each.end(), pages.begin() + 50));
  CHECK(!std::equal(pages.begin(), pages.begin() + 50, pages.begin() + 50));
  CHECK(std::ranges::max(drawn({Kind::shuffled, 0, 2e9}, {20})) > 1e9);

  const std::vector<int32_t> segments = drawn({Kind::sorted, 0, 3}, {2, 100});
  CHECK(std::ranges::is_sorted_until(segments) == segments.begin() + 100);
  CHECK(std::is_sorted(segments.begin() + 100, segments.end()));

  CHECK(drawn({.kind = Kind::values, .values = {4, 5}}, {2}) == std::vector{4, 5});
  CHECK(drawn({.kind = Kind::values, .values = {4, 5}}, {2, 2}) == std::vector{4, 4, 5, 5});
}

TEST_CASE("float fills keep to their range") {
  const auto [low, high] = std::ranges::minmax(generate({Kind::uniform, 2, 3}, {f32, {5000}}, 0, "x").floats());
  CHECK((low >= 2 && low < 2.01 && high > 2.99 && high <= 3));
  CHECK(generate({Kind::uniform, -float_inf, -float_inf}, {bf16, {2}}, 0, "x").floats() ==
        std::vector{-float_inf, -float_inf});
}

TEST_CASE("a fill that cannot be drawn is refused") {
  CHECK_THROWS_WITH(check_fill({Kind::uniform, 3, 2}, {f32, {1}}), says("the lower first"));
  CHECK_THROWS_WITH(check_fill({Kind::uniform, 0, 200}, {i8, {1}}), says("from -128 to 127"));
  CHECK_THROWS_WITH(check_fill({Kind::normal, 0, -1}, {f32, {1}}), says("a deviation of 0 or more"));
  CHECK_THROWS_WITH(check_fill({Kind::shuffled, 0, 0}, {i32, {1}}), says("at least one number"));
  CHECK_THROWS_WITH(check_fill({.kind = Kind::values, .values = {1}}, {i32, {3}}), says("needs 3 values, not 1"));
}

}  // namespace
}  // namespace tpusim
