#include "driver/job/slice.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "driver/job/chips.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

constexpr int64_t cube_side = 4;
constexpr int64_t cube = cube_side * cube_side * cube_side;

struct Generation {
  std::string_view name;
  int counted_per_package;  // 2 where a slice's name counts cores
  int chips_per_package;
  int64_t pod_packages;
  int64_t ring_length;
};

// clang-format off
constexpr std::array generations{
  Generation{"v2",  2, 2,  256, 16},
  Generation{"v3",  2, 2, 1024, 32},
  Generation{"v4",  2, 1, 4096,  0},
  Generation{"v5e", 1, 1,  256, 16},
  Generation{"v5p", 2, 1, 8960,  0},
  Generation{"v6e", 1, 1,  256, 16},
  Generation{"v7x", 2, 2, 9216,  0},
};
// clang-format on

const Generation& generation_named(std::string_view name) {
  const auto* const found = std::ranges::find(generations, name, &Generation::name);
  if (found == generations.end()) refuse("{} has no slices", name);
  return *found;
}

bool comes_in(const Generation& generation, int64_t packages) {
  if (packages < 1 || packages > generation.pod_packages) return false;
  if (packages < 4) return packages == 1 && generation.counted_per_package == 1;
  return std::has_single_bit(static_cast<uint64_t>(packages)) || (generation.ring_length == 0 && packages % cube == 0);
}

Slice slice_of(const Generation& generation, int64_t packages) {
  return {fmt::format("{}-{}", generation.name, packages * generation.counted_per_package),
          std::string(generation.name), packages, generation.chips_per_package, generation.ring_length};
}

// The most compact shape: its longest side is as short as possible, then its next longest. The shortest side comes
// first.
std::vector<int64_t> compact_shape(int64_t count, int dimensions) {
  if (dimensions == 1) return {count};
  for (int64_t longest = 1;; ++longest) {
    if (count % longest != 0) continue;
    std::vector<int64_t> shape = compact_shape(count / longest, dimensions - 1);
    if (shape.back() > longest) continue;
    shape.push_back(longest);
    return shape;
  }
}

}  // namespace

Slice read_slice(std::string_view name) {
  const size_t dash = name.rfind('-');
  const std::string_view digits = dash == std::string_view::npos ? "" : name.substr(dash + 1);
  const char* const end = std::to_address(digits.end());
  int64_t count = 0;
  if (digits.empty() || std::from_chars(std::to_address(digits.begin()), end, count).ptr != end)
    refuse("there is no slice named '{}'; give a chip and a size, such as v4-8 or v5e-16", name);

  const Generation generation = within(fmt::format("the slice '{}'", name),
                                       [&] { return generation_named(shipped_chip(name.substr(0, dash)).shipped); });
  const int64_t packages = count / generation.counted_per_package;
  if (count % generation.counted_per_package == 0 && comes_in(generation, packages))
    return slice_of(generation, packages);

  std::vector<std::string> names;
  for (const Slice& slice : usual_slices(std::string(generation.name))) names.push_back(slice.name);
  refuse("there is no slice named '{}'; give one of {}{}", name, join(names),
         generation.ring_length == 0 ? fmt::format(", or a multiple of {} cores within a pod", 2 * cube) : "");
}

std::vector<Slice> usual_slices(const std::string& generation) {
  const Generation& known = generation_named(generation);
  std::vector<Slice> slices;
  for (int64_t packages = 1; packages <= known.pod_packages; packages *= 2) {
    if (comes_in(known, packages)) slices.push_back(slice_of(known, packages));
  }
  return slices;
}

std::vector<sim::Axis> topology_of(const Slice& slice, const Chip& chip) {
  const bool is_of_cubes = slice.ring_length == 0 && chip.ici.dimensions == 3 && slice.packages % cube == 0;
  const double link = chip.ici.link_gb_per_s * chip.ici.efficiency;
  const double hop_ns = 1e3 * chip.ici.hop_us;
  std::vector<sim::Axis> axes;
  for (const int64_t side : compact_shape(slice.packages / (is_of_cubes ? cube : 1), chip.ici.dimensions)) {
    axes.push_back({static_cast<int>(side * (is_of_cubes ? cube_side : 1)), is_of_cubes || side == slice.ring_length,
                    link / slice.chips_per_package, hop_ns});
  }
  if (slice.chips_per_package > 1) axes.push_back({slice.chips_per_package, false, link, hop_ns});
  return axes;
}

}  // namespace tpusim::driver
