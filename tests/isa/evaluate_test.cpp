// The value of each tile instruction, against scalar formulas.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>

#include "harness/catch.hpp"
#include "isa/values/fill.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/tile.hpp"

namespace tpusim {
namespace {

using enum DType;
using Numbers = std::vector<double>;
constexpr double inf = std::numeric_limits<double>::infinity();
const double poison = Tensor::poisoned({f32, {}}).floats()[0];

// A tile that is easy to write, copy and compare.
struct Array {
  Type type;
  Numbers values;

  // The element that broadcasts to position `flat` of `shape`.
  [[nodiscard]] double at(const Shape& shape, int64_t flat) const {
    int64_t offset = 0;
    int64_t stride = 1;
    for (size_t back = 1; back <= type.shape.size(); ++back) {
      const int64_t size = type.shape[type.shape.size() - back];
      offset += flat % shape[shape.size() - back] % size * stride;
      flat /= shape[shape.size() - back];
      stride *= size;
    }
    return values[offset];
  }
};

Array row(DType dtype, const Numbers& values) { return {{dtype, {std::ssize(values)}}, values}; }

Array counting(const Shape& shape) {
  Array array{{i32, shape}, Numbers(element_count(shape))};
  std::iota(array.values.begin(), array.values.end(), 0);
  return array;
}

Array drawn(const Type& type, uint64_t seed, double low = -100, double high = 100) {
  const std::vector<float> values = generate({Fill::Kind::uniform, low, high}, type, seed, "").floats();
  return {type, {values.begin(), values.end()}};
}

Numbers run(Opcode opcode, const Type& type, const std::vector<Array>& operands, const Shape& integers = {}) {
  std::vector<Tile> tiles(operands.size());
  std::vector<const Tile*> values;
  for (const Array& operand : operands) {
    Tile& tile = tiles[values.size()];
    tile.reset(operand.type);
    if (is_float(operand.type.dtype)) {
      std::ranges::copy(operand.values, tile.floats());
    } else {
      std::ranges::copy(operand.values, tile.integers());
    }
    values.push_back(&tile);
  }
  Tile result(type);
  evaluate(opcode, values, integers, result);
  if (is_float(type.dtype)) return {result.floats(), result.floats() + result.size()};
  return {result.integers(), result.integers() + result.size()};
}

Numbers on_rows(Opcode opcode, DType dtype, const std::vector<Numbers>& operands) {
  std::vector<Array> arrays(operands.size());
  std::ranges::transform(operands, arrays.begin(), [&](const Numbers& values) { return row(dtype, values); });
  return run(opcode, {is_comparison(opcode) ? boolean : dtype, arrays[0].type.shape}, arrays);
}

bool is_marked(double value) { return is_poison(std::bit_cast<uint32_t>(static_cast<float>(value))); }

TEST_CASE("operands broadcast as in NumPy") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Shape shape(random() % 5);
    for (int64_t& size : shape) size = 1 + static_cast<int64_t>(random() % (&size == &shape.back() ? 40 : 3));
    const auto operand = [&](DType dtype, double low, double high) {
      Shape own(shape.begin() + static_cast<int>(random() % 2 * random() % (shape.size() + 1)), shape.end());
      for (int64_t& size : own) size = random() % 3 == 0 ? 1 : size;
      return drawn({dtype, own}, random(), low, high);
    };
    const Array a = operand(f32, -9, 9);
    const Array b = operand(f32, -9, 9);
    const Array mask = operand(boolean, 0, 1);
    const auto each = [&](const std::function<double(double, double, double)>& formula) {
      Numbers values(element_count(shape));
      for (int i = 0; i < std::ssize(values); ++i) {
        values[i] = static_cast<float>(formula(a.at(shape, i), b.at(shape, i), mask.at(shape, i)));
      }
      return values;
    };
    const Type type{f32, shape};
    REQUIRE(run(Opcode::broadcast, type, {a}) == each([](auto x, auto, auto) { return x; }));
    REQUIRE(run(Opcode::subtract, type, {a, b}) == each([](auto x, auto y, auto) { return x - y; }));
    REQUIRE(run(Opcode::less, {boolean, shape}, {a, b}) == each([](auto x, auto y, auto) { return x < y; }));
    REQUIRE(run(Opcode::select, type, {mask, a, b}) == each([](auto x, auto y, auto m) { return m != 0 ? x : y; }));
  }
}

TEST_CASE("float arithmetic rounds to the result's type") {
  CHECK(on_rows(Opcode::add, f32, {{256, 256}, {1, 3}}) == Numbers{257, 259});
  CHECK(on_rows(Opcode::add, bf16, {{256, 256}, {1, 3}}) == Numbers{256, 260});
  CHECK(on_rows(Opcode::multiply, fp8_e4m3, {{3, -0.5}, {7, 3}}) == Numbers{20, -1.5});
  CHECK(on_rows(Opcode::reciprocal, bf16, {{3}}) == Numbers{171. / 512});
  CHECK(on_rows(Opcode::minimum, f32, {{1, -inf, 3}, {2, 0, -3}}) == Numbers{1, -inf, -3});
  CHECK(on_rows(Opcode::maximum, f32, {{1, -inf, 3}, {2, 0, -3}}) == Numbers{2, 0, 3});
  CHECK(on_rows(Opcode::round, f32, {{0.5, 1.5, 2.5, -2.6}}) == Numbers{0, 2, 2, -3});
}

TEST_CASE("comparisons follow IEEE 754 on floats and the sign on integers") {
  const std::vector<Numbers> floats{{1, 2, 3, poison, -0.}, {2, 2, 2, poison, 0}};
  const std::vector<Numbers> integers{{-1, 1 << 30, 1}, {1, (1 << 30) + 1, 1}};
  CHECK(on_rows(Opcode::equal, f32, floats) == Numbers{0, 1, 0, 0, 1});
  CHECK(on_rows(Opcode::not_equal, f32, floats) == Numbers{1, 0, 1, 1, 0});
  CHECK(on_rows(Opcode::less_equal, f32, floats) == Numbers{1, 1, 0, 0, 1});
  CHECK(on_rows(Opcode::less, i32, integers) == Numbers{1, 1, 0});
  CHECK(on_rows(Opcode::equal, i32, integers) == Numbers{0, 0, 1});
}

TEST_CASE("integers wrap, and no division or shift is undefined") {
  CHECK(on_rows(Opcode::add, i32, {{INT32_MAX, -3}, {1, 1}}) == Numbers{INT32_MIN, -2});
  CHECK(on_rows(Opcode::subtract, i16, {{-32768}, {1}}) == Numbers{32767});
  CHECK(on_rows(Opcode::multiply, i8, {{100, -3}, {2, 5}}) == Numbers{-56, -15});
  const std::vector<Numbers> division{{-7, 7, 5, INT32_MIN}, {2, -2, 0, -1}};
  CHECK(on_rows(Opcode::quotient, i32, division) == Numbers{-3, -3, 0, INT32_MIN});
  CHECK(on_rows(Opcode::remainder, i32, division) == Numbers{-1, 1, 0, 0});
  CHECK(on_rows(Opcode::minimum, i32, division) == Numbers{-7, -2, 0, INT32_MIN});
  CHECK(on_rows(Opcode::maximum, i32, division) == Numbers{2, 7, 5, -1});
  const std::vector<Numbers> bits{{-8, 6}, {1, 35}};
  CHECK(on_rows(Opcode::shift_left, i32, bits) == Numbers{-16, 48});
  CHECK(on_rows(Opcode::shift_right, i32, bits) == Numbers{-4, 0});
  CHECK(on_rows(Opcode::shift_logical, i32, bits) == Numbers{0x7FFFFFFC, 0});
  CHECK(on_rows(Opcode::shift_logical, i8, bits) == Numbers{0x7C, 0});
  CHECK(on_rows(Opcode::bit_and, i32, bits) == Numbers{0, 2});
  CHECK(on_rows(Opcode::bit_or, i32, bits) == Numbers{-7, 39});
  CHECK(on_rows(Opcode::bit_xor, boolean, {{0, 1}, {1, 1}}) == Numbers{1, 0});
  CHECK(on_rows(Opcode::negate, i32, {{INT32_MIN, 4}}) == Numbers{INT32_MIN, -4});
  CHECK(on_rows(Opcode::absolute, i8, {{-128, -4, 4}}) == Numbers{-128, 4, 4});
}

TEST_CASE("functions of a float are within a few units in the last place, and keep the poison mark") {
  struct Function {
    Opcode opcode;
    double (*formula)(double);
    double low;
    double high;
    double margin = 0;
  };
  for (const Function& function :
       std::initializer_list<Function>{{Opcode::negate, [](double x) { return -x; }, -9, 9},
                                       {Opcode::absolute, std::fabs, -9, 9},
                                       {Opcode::floor, std::floor, -9, 9},
                                       {Opcode::ceil, std::ceil, -9, 9},
                                       {Opcode::sin, std::sin, -99, 99, 2e-7},
                                       {Opcode::cos, std::cos, -99, 99, 2e-7},
                                       {Opcode::erf, std::erf, -5, 5},
                                       {Opcode::exp, std::exp, -87.3, 88.7},
                                       {Opcode::exp2, std::exp2, -126, 127.9},
                                       {Opcode::log, std::log, 1e-3, 9},
                                       {Opcode::log1p, std::log1p, -1e-4, 1e-4},
                                       {Opcode::tanh, std::tanh, -12, 12},
                                       {Opcode::sqrt, std::sqrt, 0, 1e6},
                                       {Opcode::rsqrt, [](double x) { return std::pow(x, -0.5); }, 1e-3, 9},
                                       {Opcode::reciprocal, [](double x) { return 1 / x; }, -9, 9}}) {
    INFO(info(function.opcode).mnemonic);
    const Array x = drawn({f32, {5003}}, 2, function.low, function.high);
    CHECK(std::ranges::equal(run(function.opcode, x.type, {x}), x.values, [&](double result, double argument) {
      const double exact = function.formula(argument);
      return std::abs(result - exact) <= 5e-7 * std::abs(exact) + function.margin;
    }));
    CHECK(std::ranges::all_of(on_rows(function.opcode, f32, {Numbers(35, poison)}), is_marked));
  }
}

TEST_CASE("functions are exact at their ends") {
  // Long enough to take the vector path.
  const auto at = [](Opcode opcode, double x) { return on_rows(opcode, f32, {Numbers(64, x)})[0]; };
  for (const Opcode opcode : {Opcode::exp, Opcode::exp2}) {
    for (const double masked : {-inf, -2e38, -127.}) CHECK(at(opcode, masked) == 0);
    for (const double large : {128., 2e38, inf}) CHECK(at(opcode, large) == inf);
    CHECK(at(opcode, 0) == 1);
  }
  CHECK(at(Opcode::exp, -88) == 0);
  CHECK(at(Opcode::log, 0) == -inf);
  CHECK(at(Opcode::log, inf) == inf);
  CHECK(std::isnan(at(Opcode::log, -1)));
  CHECK(at(Opcode::tanh, -inf) == Approx(-1).epsilon(3e-7));
}

TEST_CASE("the poison mark survives arithmetic, but not being left unselected") {
  Array spoiled = drawn({f32, {40, 40}}, 3);
  spoiled.values[40 + 17] = std::copysign(poison, GENERATE(1., -1.));
  const Array clean = drawn({f32, {40, 40}}, 4);
  const auto marks = [](const Numbers& values) { return std::ranges::count_if(values, is_marked); };
  for (const Opcode opcode : {Opcode::add, Opcode::subtract, Opcode::multiply, Opcode::minimum, Opcode::maximum}) {
    CHECK(marks(run(opcode, clean.type, {spoiled, clean})) == 1);
    CHECK(marks(run(opcode, clean.type, {clean, spoiled})) == 1);
  }
  for (const Opcode opcode : {Opcode::reduce_sum, Opcode::reduce_max, Opcode::reduce_min}) {
    CHECK(marks(run(opcode, {f32, {40, 1}}, {spoiled}, {1})) == 1);
    CHECK(marks(run(opcode, {f32, {1, 40}}, {spoiled}, {0})) == 1);
  }
  CHECK(marks(run(Opcode::convert, {bf16, {40, 40}}, {spoiled})) == 1);
  CHECK(marks(run(Opcode::matmul, clean.type, {spoiled, clean}, {1})) == 40);
  CHECK(marks(run(Opcode::matmul_nt, clean.type, {clean, spoiled}, {6})) == 40);
  CHECK(run(Opcode::select, clean.type, {row(boolean, {0}), spoiled, clean}) == clean.values);
}

TEST_CASE("conversions") {
  const auto to = [](DType dtype, const Array& from) { return run(Opcode::convert, {dtype, from.type.shape}, {from}); };
  CHECK(to(i8, row(f32, {-1.9, 300, -inf, poison})) == Numbers{-1, 127, -128, 0});
  CHECK(to(i8, row(i32, {300, -129})) == Numbers{44, 127});
  CHECK(to(boolean, row(bf16, {0.25, -0., -3})) == Numbers{1, 0, 1});
  CHECK(to(boolean, row(i32, {256, 0})) == Numbers{1, 0});
  CHECK(to(bf16, row(boolean, {1, 0})) == Numbers{1, 0});
  CHECK(to(fp8_e5m2, row(i16, {9, 11})) == Numbers{8, 12});
}

TEST_CASE("reductions along each axis") {
  const Shape shape{3, 5, 37};
  const DType dtype = GENERATE(f32, i32);
  const int axis = GENERATE(0, 1, 2);
  const Array source = drawn({dtype, shape}, 5, -100, GENERATE(-1, 100));
  Shape kept = shape;
  kept[axis] = 1;
  const Array places = counting(kept);
  Numbers sums(places.values.size(), 0);
  Numbers highest(sums.size(), -inf);
  Numbers lowest(sums.size(), inf);
  for (int i = 0; i < std::ssize(source.values); ++i) {
    const auto place = static_cast<size_t>(places.at(shape, i));
    sums[place] += source.values[i];
    highest[place] = std::max(highest[place], source.values[i]);
    lowest[place] = std::min(lowest[place], source.values[i]);
  }
  CHECK_THAT(run(Opcode::reduce_sum, {dtype, kept}, {source}, {axis}), Catch::Matchers::Approx(sums).margin(1e-3));
  CHECK(run(Opcode::reduce_max, {dtype, kept}, {source}, {axis}) == highest);
  CHECK(run(Opcode::reduce_min, {dtype, kept}, {source}, {axis}) == lowest);
}

TEST_CASE("reductions of infinities and narrow types") {
  CHECK(run(Opcode::reduce_max, {f32, {1}}, {row(f32, {-inf, -inf})}, {0}) == Numbers{-inf});
  CHECK(run(Opcode::reduce_min, {f32, {1}}, {row(f32, {inf, -inf})}, {0}) == Numbers{-inf});
  CHECK(run(Opcode::reduce_sum, {bf16, {1}}, {row(bf16, {256, 1, 1, 1})}, {0}) == Numbers{260});
}

TEST_CASE("layout instructions") {
  const Array a = counting({2, 3});
  CHECK(run(Opcode::reshape, {i32, {3, 2}}, {a}) == a.values);
  CHECK(run(Opcode::slice, {i32, {2, 2}}, {counting({4, 5})}, {1, 2, 1, 3}) == Numbers{6, 9, 16, 19});
  CHECK(run(Opcode::transpose, {i32, {3, 2}}, {a}, {1, 0}) == Numbers{0, 3, 1, 4, 2, 5});
  CHECK(run(Opcode::transpose, {i32, {2, 2, 2}}, {counting({2, 2, 2})}, {2, 0, 1}) == Numbers{0, 2, 4, 6, 1, 3, 5, 7});
  CHECK(run(Opcode::concatenate, {i32, {2, 4}}, {counting({2, 1}), a}, {1}) == Numbers{0, 0, 1, 2, 1, 3, 4, 5});
  CHECK(run(Opcode::concatenate, {i32, {3, 3}}, {a, counting({1, 3})}, {0}) == Numbers{0, 1, 2, 3, 4, 5, 0, 1, 2});
  CHECK(run(Opcode::roll, a.type, {a}, {1, 1}) == Numbers{2, 0, 1, 5, 3, 4});
  CHECK(run(Opcode::roll, a.type, {a}, {1, -7}) == Numbers{1, 2, 0, 4, 5, 3});
  CHECK(run(Opcode::roll, a.type, {a}, {0, 1}) == Numbers{3, 4, 5, 0, 1, 2});
  CHECK(run(Opcode::iota, {f32, {2, 2, 2}}, {}, {1}) == Numbers{0, 0, 1, 1, 0, 0, 1, 1});
}

TEST_CASE("a transpose of any size") {
  Numbers expected;
  for (int column = 0; column < 21; ++column) {
    for (int line = 0; line < 37; ++line) expected.push_back(line * 21 + column);
  }
  CHECK(run(Opcode::transpose, {i32, {21, 37}}, {counting({37, 21})}, {1, 0}) == expected);
}

TEST_CASE("a bitcast packs neighbouring rows, the first in the low bits") {
  const Array halves{{bf16, {2, 2}}, {-1, 2, 1, 0}};
  const Array words{{i32, {1, 2}}, {0x3F80BF80, 0x4000}};
  const Array bytes{{i8, {4, 2}}, {-0x80, 0, -0x41, 0x40, -0x80, 0, 0x3F, 0}};
  for (const Array& from : {halves, words, bytes}) {
    for (const Array& to : {halves, words, bytes}) CHECK(run(Opcode::bitcast, to.type, {from}) == to.values);
  }
  CHECK(run(Opcode::bitcast, {f32, {1}}, {row(i32, {0x3FC00000})}) == Numbers{1.5});
}

TEST_CASE("products") {
  const bool transposed = GENERATE(false, true);
  const auto [left, right, depth] =
      GENERATE(table<DType, DType, int>({{f32, f32, 70}, {bf16, fp8_e4m3, 1}, {bf16, bf16, 33}, {i8, i8, 2500}}));
  const int rows = GENERATE(1, 9);
  const int columns = GENERATE(1, 21);
  // These sums of i8 pass 2^24, where a float would drop bits.
  const Array a = drawn({left, {rows, depth}}, 6, 100, 127);
  const Array b = drawn({right, transposed ? Shape{columns, depth} : Shape{depth, columns}}, 7, -128, -100);
  Numbers exact(element_count({rows, columns}));
  for (int i = 0; i < std::ssize(exact); ++i) {
    for (int k = 0; k < depth; ++k) {
      exact[i] += a.values[i / columns * depth + k] *
                  b.values[transposed ? i % columns * depth + k : k * columns + i % columns];
    }
  }
  const Type type{left == i8 ? i32 : f32, {rows, columns}};
  CHECK_THAT(run(transposed ? Opcode::matmul_nt : Opcode::matmul, type, {a, b}, {6}),
             Catch::Matchers::Approx(exact).epsilon(left == i8 ? 0 : 1e-6));
}

TEST_CASE("one pass rounds f32 operands to bf16, and six keep them") {
  const Array a{{f32, {1, 1}}, {257}};
  const Array b{{f32, {1, 1}}, {259}};
  CHECK(run(Opcode::matmul, a.type, {a, b}, {1}) == Numbers{256 * 260});
  CHECK(run(Opcode::matmul, a.type, {a, b}, {6}) == Numbers{257 * 259});
}

}  // namespace
}  // namespace tpusim
