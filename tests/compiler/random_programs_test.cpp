// Random scalar programs, each made twice: as source, and as closures that say what it means.
#include <fmt/core.h>

#include <array>
#include <functional>
#include <random>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

constexpr int names = 4;

struct State {
  std::array<int32_t, names> variables{};
  std::array<int32_t, names> cells{3, -5, 0, 12};
  std::string output;
};

struct Term {
  std::string text;
  std::function<int32_t(const State&)> value;
};

struct Code {
  std::string text;
  std::function<void(State&)> run;
};

struct Operation {
  const char* pattern;
  int64_t (*apply)(int64_t, int64_t);
};

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

constexpr auto operations = std::to_array<Operation>({
    {"({} + {})", [](int64_t a, int64_t b) { return a + b; }},
    {"({} - {})", [](int64_t a, int64_t b) { return a - b; }},
    {"({} % 64 * ({} % 8))", [](int64_t a, int64_t b) { return modulo(a, 64) * modulo(b, 8); }},
    {"({} // ({} | 1))", [](int64_t a, int64_t b) { return (a - modulo(a, b | 1)) / (b | 1); }},
    {"({} // 4 + {} % -3)", [](int64_t a, int64_t b) { return (a >> 2) + modulo(b, -3); }},
    {"({} & {})", [](int64_t a, int64_t b) { return a & b; }},
    {"({} ^ ~i32({}))", [](int64_t a, int64_t b) { return a ^ ~b; }},
    {"min({}, {})", [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"({} < {})", [](int64_t a, int64_t b) -> int64_t { return a < b ? 1 : 0; }},
    {"({} >= {})", [](int64_t a, int64_t b) -> int64_t { return a >= b ? 1 : 0; }},
    {"((not {}) == {})", [](int64_t a, int64_t b) -> int64_t { return (a == 0 ? 1 : 0) == b ? 1 : 0; }},
    {"({} and {})", [](int64_t a, int64_t b) { return a != 0 ? b : a; }},
    {"({} or {})", [](int64_t a, int64_t b) { return a != 0 ? a : b; }},
    {"({1} // {0} if {0} else 7)", [](int64_t a, int64_t b) { return a != 0 ? (b - modulo(b, a)) / a : 7; }},
});

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  Code block(int depth) {
    std::vector<Code> statements(1 + below(4));
    std::string text;
    for (Code& code : statements) text += (code = statement(depth)).text;
    return {text, [=](State& state) {
              for (const Code& code : statements) code.run(state);
            }};
  }

 private:
  int below(size_t bound) { return static_cast<int>(random_() % bound); }

  Term term(int depth) {
    const int n = below(names);
    switch (depth == 0 ? below(3) : below(8)) {
      case 0: return {fmt::format("({})", 2 * n - 2 + depth), [=](const State&) { return 2 * n - 2 + depth; }};
      case 1: return {fmt::format("v{}", n), [=](const State& state) { return state.variables[n]; }};
      case 2: return {fmt::format("cells[{}]", n), [=](const State& state) { return state.cells[n]; }};
      default: break;
    }
    const Operation operation = operations[below(operations.size())];
    const Term a = term(depth - 1);
    const Term b = term(depth - 1);
    return {fmt::format(fmt::runtime(operation.pattern), a.text, b.text),
            [=](const State& state) { return static_cast<int32_t>(operation.apply(a.value(state), b.value(state))); }};
  }

  // Stored values stay small, as constants have more bits than scalars.
  Term small_term() {
    const Term whole = term(2);
    return {fmt::format("rem({}, 100)", whole.text), [=](const State& state) { return whole.value(state) % 100; }};
  }

  Code statement(int depth) {
    const std::string indent(static_cast<size_t>(4 * (depth + 1)), ' ');
    const int n = below(names);
    const int m = (n + 1) % names;
    const Term a = small_term();
    const Term b = small_term();
    const int kind = below(depth < 3 ? 7 : 4);
    const Code inner = kind >= 4 ? block(depth + 1) : Code();
    const Code other = kind == 4 ? block(depth + 1) : Code();
    switch (kind) {
      case 0: return {fmt::format("{}v{} = {}\n", indent, n, a.text), [=](State& s) { s.variables[n] = a.value(s); }};
      case 1:
        return {fmt::format("{0}v{1}, v{2} = v{2}, v{1}\n", indent, n, m),
                [=](State& s) { std::swap(s.variables[n], s.variables[m]); }};
      case 2:
        return {fmt::format("{}cells[{} & 3] = {}\n", indent, a.text, b.text),
                [=](State& s) { s.cells[a.value(s) & 3] = b.value(s); }};
      case 3:
        return {fmt::format("{}print({})\n", indent, a.text),
                [=](State& s) { s.output += fmt::format("{} | ", a.value(s)); }};
      case 4:
        return {fmt::format("{0}if {1} > {2}:\n{3}{0}else:\n{4}", indent, a.text, b.text, inner.text, other.text),
                [=](State& s) { (a.value(s) > b.value(s) ? inner : other).run(s); }};
      case 5:
        return {fmt::format("{}for v{} in range({} % 4):\n{}", indent, n, a.text, inner.text), [=](State& s) {
                  for (int i = 0, trips = a.value(s) & 3; i < trips; ++i) {
                    s.variables[n] = i;
                    inner.run(s);
                  }
                }};
      default:
        return {fmt::format("{0}w{1} = 0\n{0}while w{1} < 3 and {2} != 1:\n{0}    w{1} += 1\n{3}", indent, depth,
                            a.text, inner.text),
                [=](State& s) {
                  for (int i = 0; i < 3 && a.value(s) != 1; ++i) inner.run(s);
                }};
    }
  }

  std::mt19937 random_;
};

TEST_CASE("random scalar programs mean what they say") {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    const Code code = Generator(seed).block(0);
    State state;
    code.run(state);
    for (int n = 0; n < names; ++n) state.output += fmt::format("{} {} | ", state.variables[n], state.cells[n]);

    const std::string source =
        "kernel test() -> ():\n    prefetch cells = [3, -5, 0, 12]\n    v0, v1, v2, v3 = 0, 0, 0, 0\n" + code.text +
        "    for n in range(4): print((v0, v1, v2, v3)[n], cells[n])";
    const Outcome outcome = outcome_of(kernel_job(source));
    INFO("seed " << seed << "\n" << source);
    REQUIRE(outcome.error + outcome.output + " | " == state.output);
  }
}

}  // namespace
}  // namespace tpusim::testing
