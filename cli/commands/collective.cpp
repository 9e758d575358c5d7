#include "sim/collective.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "sim/interconnect/wiring.hpp"
#include "support/error.hpp"
#include "support/lookup.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

constexpr int64_t most_collective_bytes = int64_t{1} << 44;

sim::Collective collective_named(const std::string& given) {
  using enum sim::Collective;
  std::vector<std::string> names;
  for (const sim::Collective collective : std::array{all_gather, reduce_scatter, all_reduce, all_to_all}) {
    if (name(collective) == given) return collective;
    names.emplace_back(name(collective));
  }
  refuse("there is no collective '{}'; {}", given, suggest(given, names));
}

int64_t collective_bytes(const std::string& given) {
  const int64_t bytes = as_integer(parse_assignment("BYTES=" + given).second, "BYTES");
  if (bytes < 0 || bytes > most_collective_bytes)
    refuse("BYTES is {}; give from 0 to {}", bytes, format_bytes(most_collective_bytes));
  return bytes;
}

// A job without a kernel, for its chip, slice and mesh.
driver::Job machine_of(const Arguments& arguments) {
  for (const std::string& assignment : arguments.values("set")) {
    const std::string key = assignment.substr(0, assignment.find_first_of(".="));
    if (key != "slice" && key != "mesh" && key != "chip") refuse("--set {}: set slice, mesh or chip", key);
  }
  driver::Job job{.chip = driver::shipped_chip("v5e")};
  driver::apply_assignments(job, arguments.values("set"));
  check_chip(job.chip.figures);
  if (job.chips.mesh.empty()) {
    if (job.chips.slice.empty()) refuse("name the chips, as with --set slice=v5e-8 or --set mesh=4");
    job.chips.mesh = {{"chips", static_cast<int>(driver::read_slice(job.chips.slice).chips())}};
  }
  return job;
}

// The axes of the mesh that --along names, in the mesh's order. Without it, all of them.
Mesh axes_along(const Mesh& mesh, const std::vector<std::string>& names) {
  for (const std::string& axis : names) {
    if (!index_named(mesh, axis)) refuse("the mesh has no axis '{}'; {}", axis, suggest(axis, names_in(mesh)));
  }
  Mesh along = mesh;
  std::erase_if(along,
                [&](const MeshAxis& axis) { return !names.empty() && std::ranges::count(names, axis.name) == 0; });
  return along;
}

std::vector<sim::Axis> links_along(const std::vector<sim::Axis>& slice, const Mesh& mesh, const Mesh& along) {
  // Where all the chips take part, it does not matter how the mesh's axes share the links.
  if (chip_count(along) == chip_count(mesh)) return sim::Wiring(slice, {{"", chip_count(mesh)}}).links_along(0);
  const sim::Wiring wiring(slice, mesh);
  std::vector<sim::Axis> links;
  for (const MeshAxis& axis : along)
    std::ranges::copy(wiring.links_along(index_named(mesh, axis.name).value()), std::back_inserter(links));
  return links;
}

std::vector<int> package_sides(const driver::Slice& slice, const std::vector<sim::Axis>& topology) {
  std::vector<int> sides;
  std::ranges::transform(topology, std::back_inserter(sides), &sim::Axis::length);
  if (slice.chips_per_package > 1) sides.pop_back();
  return sides;
}

int time_collective(const Arguments& arguments) {
  const sim::Collective collective = collective_named(arguments.operands[0]);
  const int64_t bytes = collective_bytes(arguments.operands[1]);
  const driver::Job job = machine_of(arguments);
  const Mesh& mesh = job.chips.mesh;
  const Mesh along = axes_along(mesh, arguments.values("along"));
  const driver::Slice slice = driver::slice_holding(mesh, job.chips.slice, job.chip);
  const std::vector<sim::Axis> topology = topology_of(slice, job.chip.figures);
  const std::vector<sim::Axis> links = links_along(topology, mesh, along);
  const double time_us = bytes == 0 ? 0 : 1e-3 * static_cast<double>(simulate_collective(collective, bytes, links));

  if (arguments.has("json")) {
    print(write_json({{"format", 1},
                      {"kind", "collective"},
                      {"collective", name(collective)},
                      {"bytes", bytes},
                      {"chip", to_json(job.chip)},
                      {"slice", slice.name},
                      {"slice_sides", package_sides(slice, topology)},
                      {"chips_per_package", slice.chips_per_package},
                      {"mesh", driver::to_json(mesh)},
                      {"along", names_in(along)},
                      {"time_us", time_us}}));
  } else {
    print(fmt::format("{} of {} among {} chips of {}: {}\n", name(collective), format_bytes(bytes), chip_count(along),
                      slice.name, format_time(time_us)));
  }
  return 0;
}

}  // namespace

Command collective_command() {
  return {
      .name = "collective",
      .operands = {"KIND", "BYTES"},
      .summary = "Time one of XLA's collectives on the links of a slice.",
      .details =
          "KIND is all_gather, reduce_scatter, all_reduce or all_to_all. BYTES is the most that one chip "
          "holds, before or after.",
      .flags = {{"set", "KEY=VALUE", "the slice, mesh or chip, as in a job", true},
                {"along", "AXIS", "an axis of the mesh whose chips take part; all of them by default", true},
                json_flag()},
      .examples = {"all_reduce 65536k --set slice=v5e-8", "all_gather 1024k --set mesh.x=2 --set mesh.y=4 --along y"},
      .run = time_collective};
}

}  // namespace tpusim::cli
