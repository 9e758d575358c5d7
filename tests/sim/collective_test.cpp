// Collectives on the model of the links, against their closed forms.
#include "sim/collective.hpp"

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {
namespace {

using sim::Axis;
using sim::Collective;

constexpr double rate = 45;
constexpr double hop = 1000;

double nanoseconds(Collective collective, double bytes, const std::vector<Axis>& axes) {
  return static_cast<double>(simulate_collective(collective, static_cast<int64_t>(bytes), axes));
}

// Each message's time is rounded to a nanosecond.
Approx about(double time) { return Approx(time).epsilon(0).margin(32); }

}  // namespace

TEST_CASE("a collective along one axis takes its textbook time") {
  const int n = GENERATE(2, 3, 4, 7, 16, 32);
  const double bytes = GENERATE(0.0, 4096.0, 1e6, 3e9);
  const auto [collective, passes] = GENERATE(table<Collective, int>(
      {{Collective::all_gather, 1}, {Collective::reduce_scatter, 1}, {Collective::all_reduce, 2}}));
  CAPTURE(n, bytes, name(collective));
  const double all_but_own = bytes * (n - 1) / n;
  const int half_way = n / 2;
  CHECK(nanoseconds(collective, bytes, {{n, false, rate, hop}}) ==
        about(passes * ((all_but_own / rate) + ((n - 1) * hop))));
  CHECK(nanoseconds(collective, bytes, {{n, true, rate, hop}}) ==
        about(passes * ((all_but_own / (2 * rate)) + (half_way * hop))));
}

TEST_CASE("a square mesh or torus keeps every link of its worst placed chip busy") {
  const int side = GENERATE(2, 4, 16);
  const int dimensions = GENERATE(2, 3);
  const bool wraps = GENERATE(false, true);
  const Collective collective = GENERATE(Collective::all_gather, Collective::reduce_scatter);
  CAPTURE(side, dimensions, wraps, name(collective));
  constexpr double bytes = 1e9;
  const int links = dimensions * (wraps ? 2 : 1);
  const int diameter = dimensions * (wraps ? side / 2 : side - 1);
  CHECK(nanoseconds(collective, bytes, std::vector(dimensions, Axis{side, wraps, rate, hop})) ==
        about((bytes * (1 - std::pow(side, -dimensions)) / (links * rate)) + (diameter * hop)));
}

TEST_CASE("an oblong torus comes near the bound of its links, the same in both directions") {
  const std::vector<Axis> axes{{4, true, rate, 0}, {4, true, rate, 0}, {8, true, rate, 0}};
  const double bound = 1e9 * 127 / 128 / (6 * rate);
  const double gather = nanoseconds(Collective::all_gather, 1e9, axes);
  CHECK(gather >= bound);
  CHECK(gather < 1.1 * bound);
  CHECK(nanoseconds(Collective::reduce_scatter, 1e9, axes) == gather);
  CHECK(nanoseconds(Collective::all_reduce, 1e9, axes) == 2 * gather);
}

TEST_CASE("axes of one chip take no time, and a line has a longest length") {
  CHECK(nanoseconds(Collective::all_reduce, 1e9, {{1, false, rate, hop}, {1, true, rate, hop}}) == 0);
  CHECK(nanoseconds(Collective::all_gather, 0, {{4096, true, rate, hop}}) == 2048 * hop);
  CHECK_THROWS_WITH(nanoseconds(Collective::all_gather, 1, {{33, false, rate, hop}}), says("at most 32 chips, not 33"));
}

TEST_CASE("kernels and collectives take turns without changing each other") {
  const auto kernel = [] {
    return run_job(R"({"kernel": "add", "shape": {"rows": 512, "cols": 512}})", timing_only).cycles;
  };
  const auto gather = [] { return nanoseconds(Collective::all_gather, 1e6, {{4, false, rate, hop}}); };
  const Cycles cycles = kernel();
  const double time = gather();
  CHECK(kernel() == cycles);
  CHECK(gather() == time);
}

}  // namespace tpusim::testing
