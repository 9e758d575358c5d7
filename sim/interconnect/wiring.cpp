#include "sim/interconnect/wiring.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace tpusim::sim {
namespace {

using Coordinates = Wiring::Coordinates;
using Block = std::vector<int>;  // how many chips it has along each axis of the slice

int volume_of(const Block& block) { return std::accumulate(block.begin(), block.end(), 1, std::multiplies()); }

// Visits every chip of the block, each next to the one before: back and forth, as a field is ploughed.
std::vector<Coordinates> path_through(const Block& block) {
  std::vector<Coordinates> path{Coordinates(block.size())};
  for (size_t axis = block.size(); axis-- > 0;) {
    std::vector<Coordinates> furrow = std::exchange(path, {});
    for (int position = 0; position < block[axis]; ++position, std::ranges::reverse(furrow)) {
      for (const Coordinates& place : furrow) path.emplace_back(place)[axis] = position;
    }
  }
  return path;
}

// The same, but ending next to its start. That takes a side of even length, along which one lane is kept for the way
// back.
std::vector<Coordinates> ring_through(Block block) {
  const auto even = std::ranges::find_if(block, [](int side) { return side % 2 == 0; });
  if (even == block.end() || *even == volume_of(block)) return path_through(block);
  const auto axis = even - block.begin();
  const int rows = std::exchange(*even, 1);
  std::vector<Coordinates> furrow = path_through(block);
  const Coordinates lane = furrow.front();
  furrow.erase(furrow.begin());
  std::vector<Coordinates> ring{lane};
  for (int row = 0; row < rows; ++row, std::ranges::reverse(furrow)) {
    for (const Coordinates& place : furrow) ring.emplace_back(place)[axis] = row;
  }
  for (int row = rows - 1; row > 0; --row) ring.emplace_back(lane)[axis] = row;
  return ring;
}

// A block of exactly `chips` whose sides divide those of `room`, if there is one.
std::optional<Block> dividing_block(const Block& room, int chips) {
  Block block(room.size(), 1);
  if (const auto whole = std::find(room.rbegin(), room.rend(), chips); whole != room.rend()) {
    block[room.rend() - whole - 1] = chips;
    return block;
  }
  for (size_t axis = room.size(); axis-- > 0; chips /= block[axis]) block[axis] = std::gcd(room[axis], chips);
  return chips == 1 ? std::optional(block) : std::nullopt;
}

// The most compact block that has at least `chips`.
Block holding_block(const Block& room, int chips) {
  Block block(room.size(), 1);
  for (size_t turn = 0; volume_of(block) < chips; ++turn) {
    const size_t axis = room.size() - 1 - turn % room.size();
    block[axis] = std::min(block[axis] + 1, room[axis]);
  }
  return block;
}

Block sides_of(std::span<const Axis> slice) {
  Block sides;
  for (const Axis& axis : slice) sides.push_back(axis.length);
  return sides;
}

// By axis of the mesh. It is empty if they do not divide the slice.
std::vector<Block> blocks_for(const Mesh& mesh, Block room) {
  std::vector<Block> blocks(mesh.size());
  for (size_t mesh_axis = mesh.size(); mesh_axis-- > 0;) {
    const std::optional<Block> block = dividing_block(room, mesh[mesh_axis].size);
    if (!block) return {};
    blocks[mesh_axis] = *block;
    for (size_t axis = 0; axis < room.size(); ++axis) room[axis] /= (*block)[axis];
  }
  return blocks;
}

}  // namespace

Wiring::Wiring(std::vector<Axis> slice, const Mesh& mesh) : slice_(std::move(slice)), links_(mesh.size()) {
  const int chips = chip_count(mesh);
  const std::vector<Block> blocks = blocks_for(mesh, sides_of(slice_));
  if (blocks.size() != mesh.size()) {
    // The chips then follow each other along one ring.
    chips_ = ring_through(holding_block(sides_of(slice_), chips));
    chips_.resize(chips);
    for (int mesh_axis = 0; mesh_axis < std::ssize(mesh); ++mesh_axis)
      links_[mesh_axis] = {slice_.front().thinned(mesh[mesh_axis].size, chip_stride(mesh, mesh_axis))};
    return;
  }
  chips_.assign(chips, Coordinates(slice_.size()));
  Block spacing(slice_.size(), 1);
  for (int mesh_axis = static_cast<int>(mesh.size()); mesh_axis-- > 0;) {
    const Block& block = blocks[mesh_axis];
    const std::vector<Coordinates> ring = ring_through(block);
    for (size_t axis = 0; axis < slice_.size(); spacing[axis] *= block[axis], ++axis) {
      for (int chip = 0; chip < chips; ++chip)
        chips_[chip][axis] += spacing[axis] * ring[position_along(mesh, mesh_axis, chip)][axis];
      if (block[axis] > 1) links_[mesh_axis].push_back(slice_[axis].thinned(block[axis], spacing[axis]));
    }
  }
}

int Wiring::number_of(const Coordinates& place) {
  const auto number = std::ranges::find(chips_, place) - chips_.begin();
  if (number == std::ssize(chips_)) chips_.push_back(place);
  return static_cast<int>(number);
}

std::vector<Hop> Wiring::route(int from, int to) {
  std::vector<Hop> hops;
  Coordinates place = chips_[from];
  const Coordinates goal = chips_[to];
  for (size_t axis = 0; axis < slice_.size(); ++axis) {
    const int length = slice_[axis].length;
    const int ahead = (goal[axis] - place[axis] + length) % length;
    // To the opposite side of a ring, every other chip goes backwards, which loads both directions alike.
    const bool is_shorter_ahead = 2 * ahead == length ? place[axis] % 2 == 0 : 2 * ahead < length;
    const bool goes_ahead = slice_[axis].wraps ? is_shorter_ahead : goal[axis] > place[axis];
    while (place[axis] != goal[axis]) {
      place[axis] = (place[axis] + (goes_ahead ? 1 : length - 1)) % length;
      hops.push_back({hops.empty() ? from : hops.back().to, number_of(place), slice_[axis]});
    }
  }
  return hops;
}

}  // namespace tpusim::sim
