// The time of transfers between chips, against measurements and closed forms, and where the chips of a mesh lie.
#include <fmt/core.h>

#include <set>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"
#include "sim/collective.hpp"
#include "sim/interconnect/wiring.hpp"

namespace tpusim::testing {
namespace {

// Each of the `senders` copies as many KiB to the chip `target`, which is an expression of its own number.
Ran copy_between(const std::string& keys, int64_t kib, const std::string& senders, const std::string& target,
                 const std::string& space = "scratch") {
  return run_kernel(fmt::format(R"(
    kernel test() -> ():
        {0} source: f32[{1}, 128], destination: f32[{1}, 128]
        scratch sent: semaphore, received: semaphore
        def target(me):
            return {3}
        for me in {2}:
            if chip_index() == me:
                start_remote_copy(source, destination, sent, received, target(me))
        for me in {2}:
            if chip_index() == target(me):
                wait_copy(destination, received)
            if chip_index() == me:
                wait_copy(source, sent))",
                                space, 2 * kib, senders, target),
                    {}, "{" + keys + "}", timing_only);
}

double microseconds_of(const Ran& ran, int chip) {
  return ran.compiled.chip().microseconds(sim::total_cycles(ran.counters.chips.at(chip).causes));
}

TEST_CASE("a remote copy takes the latency and rate that were measured on v4") {
  const std::string v4 = R"("slice": "v4-8")";
  const Ran small = copy_between(v4, 1, "[0]", "1");
  CHECK(microseconds_of(small, 1) == Approx(1.26).epsilon(0.1));
  CHECK(microseconds_of(small, 0) == Approx(1.85).epsilon(0.1));
  for (const std::string space : {"scratch", "tensor"}) {
    const Ran large = copy_between(v4, 4096, "[0]", "1", space);
    CHECK(4096 * 1024 / microseconds_of(large, 1) / 1e3 == Approx(43.4).epsilon(0.03));
  }
}

TEST_CASE("a copy takes a latency for each hop, and shares the links on its way") {
  const std::string row = R"("slice": "v5e-16", "mesh": 4)";
  const double near = microseconds_of(copy_between(row, 1024, "[0]", "1"), 1);
  const double on_the_wire = 1024 * 1024 / 45e3;
  CHECK(near == Approx(on_the_wire + 1).epsilon(0.01));
  CHECK(microseconds_of(copy_between(row, 1024, "[0]", "3"), 3) == Approx(near + 2).epsilon(0.01));
  const Ran crossing = copy_between(row, 1024, "[0, 1]", "me + 2");
  CHECK(microseconds_of(crossing, 2) == Approx(near + on_the_wire).epsilon(0.01));
  CHECK(crossing.counters.links.at({1, 2}).bytes == 2 << 20);
  CHECK(crossing.counters.links.size() == 3);
  CHECK(microseconds_of(copy_between(row, 1024, "[0, 1]", "1 - me"), 0) == Approx(near + 0.47).epsilon(0.01));
}

TEST_CASE("a remote copy takes HBM bandwidth on both chips") {
  const Ran ran = copy_between(R"("mesh": 2, "chip.hbm.bandwidth_gb_per_s": 10)", 1024, "[0]", "1", "tensor");
  CHECK(ran.counters.chips[0].hbm.read_bytes == 1 << 20);
  CHECK(ran.counters.chips[1].hbm.write_bytes == 1 << 20);
  CHECK(microseconds_of(ran, 1) > 1024 * 1024 / 10e3);
  CHECK(ran.figure("/cycles_by_cause/chip_wait") > 0.99 * ran.figure("/cycles"));
}

TEST_CASE("the ring all-gather takes the closed form's time, and a start-up of HBM for each hop") {
  const auto [slice, chips] = GENERATE(table<std::string, int>(
      {{"v5e-4", 4}, {"v5e-8", 8}, {"v5e-64", 64}, {"v5e-256", 16}, {"v4-128", 4}, {"v6e-64", 64}, {"v5p-16", 8}}));
  CAPTURE(slice);
  const Ran ran = run_job(
      fmt::format(
          R"({{"kernel": "ring_all_gather", "slice": "{}", "mesh": {}, "shape": {{"rows": 32768, "cols": 1024}}}})",
          slice, chips),
      timing_only);
  const Chip& chip = ran.compiled.chip();
  const double bytes = 64 << 20;
  const int hops = chips / 2;
  const double closed_form =
      bytes * (chips - 1) / chips / (2e3 * chip.ici.link_gb_per_s * chip.ici.efficiency) + hops * chip.ici.hop_us;
  const double start_ups = hops * chip.dma.read_startup_ns / 1e3;
  CHECK(ran.figure("/time_us") == Approx(closed_form + start_ups).epsilon(0.015));
  // Only here do shards cross the links so quickly that the start-ups matter.
  if (slice != "v6e-64") CHECK(ran.figure("/time_us") == Approx(closed_form).epsilon(0.05));
}

TEST_CASE("an all-to-all is bound by the links across the middle") {
  const int n = GENERATE(4, 8, 16);
  const bool wraps = GENERATE(false, true);
  const double across = 1e9 * n / 4 / (wraps ? 2 : 1);
  CHECK(static_cast<double>(simulate_collective(sim::Collective::all_to_all, 1'000'000'000, {{n, wraps, 45, 0}})) ==
        Approx(across / 45).epsilon(0.01));
}

TEST_CASE("the chips along an axis of the mesh form a ring of neighbours") {
  const auto [sides, mesh] = GENERATE(table<std::vector<int>, Mesh>({{{2, 4}, {{"x", 8}}},
                                                                     {{4, 4, 4}, {{"x", 64}}},
                                                                     {{1, 2, 2, 2}, {{"x", 8}}},
                                                                     {{2, 4}, {{"x", 6}}},
                                                                     {{8, 8}, {{"x", 4}, {"y", 16}}},
                                                                     {{4, 4, 8}, {{"x", 2}, {"y", 32}}}}));
  CAPTURE(sides, to_string(mesh));
  std::vector<sim::Axis> slice;
  for (const int side : sides) slice.push_back({side, false, 1, 1});
  sim::Wiring wiring(slice, mesh);
  std::set<sim::Wiring::Coordinates> places;
  const int ring = mesh.back().size;
  for (int chip = 0; chip < chip_count(mesh); ++chip) {
    places.insert(wiring.coordinates_of(chip));
    CHECK(wiring.route(chip, chip - chip % ring + (chip + 1) % ring).size() == 1);
  }
  CHECK(std::ssize(places) == chip_count(mesh));
}

TEST_CASE("a route takes the shorter way round") {
  sim::Wiring wiring({{16, true, 1, 1}}, {{"x", 16}});
  CHECK(wiring.route(1, 14).size() == 3);
  CHECK(wiring.route(1, 14).front().to == 0);
  CHECK(wiring.route(3, 3).empty());
}

TEST_CASE("positions count along each axis of the mesh") {
  const Outcome outcome = outcome_of(kernel_job(R"(
    kernel test() -> ():
        if chip_index() == 4:
            print(chip_count(), chip_count("y"), chip_index("x"), chip_index("y"), neighbour(2, "y"), neighbour(-3, "x")))",
                                                {}, R"({"mesh": {"x": 2, "y": 3}})"));
  CHECK(outcome.output == "chip 4: 6 3 1 1 3 1");
}

}  // namespace
}  // namespace tpusim::testing
