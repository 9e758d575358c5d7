#include "sim/state/stray.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "isa/values/number_format.hpp"
#include "sim/state/tile_access.hpp"

namespace tpusim::sim {
namespace {

constexpr uint32_t stray_nan = 0x7FE60000;
constexpr uint32_t sign_and_low_half = 0x8000FFFF;
// Kernels take packed bf16 apart as integers, and either half is then the marked NaN.
constexpr uint32_t stray_integer = stray_nan | stray_nan >> 16;

}  // namespace

std::optional<Place> part_inside(const Place& place) {
  Place part = place;
  for (int axis = 0; axis < place.box.rank; ++axis) {
    const int64_t start = place.box.start[axis];
    const int64_t step = place.view->ranges[axis].step;
    const int64_t first = cdiv(std::max<int64_t>(-start, 0), step);
    const int64_t end = std::min<int64_t>(cdiv(place.view->whole.shape[axis] - start, step), place.box.size[axis]);
    if (first >= end) return std::nullopt;
    part.box.start[axis] = static_cast<int32_t>(start + first * step);
    part.box.size[axis] = static_cast<int32_t>(end - first);
  }
  return part;
}

void load_with_strays(const Place& place, const std::byte* buffer, DType stored, Tile& tile) {
  const DType dtype = place.view->whole.dtype;
  std::fill_n(tile.integers(), tile.size(), static_cast<int32_t>(is_float(dtype) ? stray_nan : stray_integer));
  if (!is_float(dtype)) wrap_to(dtype, tile.integers(), tile.size());
  const std::optional<Place> part = part_inside(place);
  if (!part) return;

  Tile inside({dtype, {part->elements()}});
  load_tile(*part, buffer, stored, inside);
  const Shape shape(place.box.size.begin(), place.box.size.begin() + place.box.rank);
  const View words = whole_view(Space::vmem, 0, {DType::i32, shape});
  Place target{&words, part->box};
  for (int axis = 0; axis < place.box.rank; ++axis) {
    target.box.start[axis] =
        static_cast<int32_t>((part->box.start[axis] - place.box.start[axis]) / place.view->ranges[axis].step);
  }
  scatter(target, std::as_bytes(std::span(inside.integers(), inside.size())).data(),
          std::as_writable_bytes(std::span(tile.integers(), tile.size())).data(), DType::i32);
}

int64_t find_stray(DType dtype, const std::byte* stored, int64_t count) {
  if (dtype != DType::bf16 && bit_size(dtype) != word_bits) return -1;
  std::vector<uint32_t> words(count);
  decode(dtype, stored, words.data(), count);
  const auto found = std::ranges::find_if(words, [&](uint32_t word) {
    return is_float(dtype) ? (word & ~sign_and_low_half) == stray_nan : word == stray_integer;
  });
  return found == words.end() ? -1 : found - words.begin();
}

}  // namespace tpusim::sim
