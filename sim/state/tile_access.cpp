#include "sim/state/tile_access.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "isa/values/number_format.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim::sim {
namespace {

bool is_repacked(const Place& place, DType stored) { return bit_size(place.view->whole.dtype) != bit_size(stored); }

// Consecutive elements of a narrow array, and those of a wide array that hold them from the bit `shift` up.
struct Strip {
  int64_t narrow_first = 0;
  int64_t wide_first = 0;
  int64_t count = 0;
  int shift = 0;
};

// The buffer is one of the two arrays, and the dense copy of the place is the other.
template <typename Visitor>
void for_each_strip(const Place& place, DType stored, const Visitor& visit) {
  const DType seen = place.view->whole.dtype;
  const int narrow_bits = std::min(bit_size(seen), bit_size(stored));
  const int parts = std::max(bit_size(seen), bit_size(stored)) / narrow_bits;
  const int64_t columns = place.view->packed_row_length();
  int64_t dense = 0;
  for (Runs run(place); !run.done(); run.next()) {
    const int64_t end = (run.offset() + run.bytes()) / byte_size(seen);
    for (int64_t first = run.offset() / byte_size(seen); first < end;) {
      const int64_t row = first / columns;
      const int64_t column = first % columns;
      const int64_t count = std::min(end - first, columns - column);
      if (bit_size(seen) == narrow_bits) {
        visit(Strip{dense, row / parts * columns + column, count, static_cast<int>(row % parts) * narrow_bits});
      } else {
        for (int part = 0; part < parts; ++part)
          visit(Strip{(row * parts + part) * columns + column, dense, count, part * narrow_bits});
      }
      first += count;
      dense += count;
    }
  }
}

template <typename Code>
Code code_at(const std::byte* array, int64_t index) {
  Code code;
  std::memcpy(&code, array + index * sizeof code, sizeof code);
  return code;
}

template <typename Code>
void set_code(std::byte* array, int64_t index, uint32_t value) {
  const auto code = static_cast<Code>(value);
  std::memcpy(array + index * sizeof code, &code, sizeof code);
}

template <typename Narrow, typename Wide>
void copy_strip(Strip strip, uint32_t mask, bool packs, const std::byte* __restrict from, std::byte* __restrict to) {
  for (int64_t i = 0; packs && i < strip.count; ++i) {
    const uint32_t others = code_at<Wide>(to, strip.wide_first + i) & ~(mask << strip.shift);
    set_code<Wide>(to, strip.wide_first + i,
                   others | (code_at<Narrow>(from, strip.narrow_first + i) & mask) << strip.shift);
  }
  for (int64_t i = 0; !packs && i < strip.count; ++i) {
    set_code<Narrow>(to, strip.narrow_first + i, code_at<Wide>(from, strip.wide_first + i) >> strip.shift & mask);
  }
}

// Copies between the buffer and a dense array, from the one of type `source` to the one of type `target`.
void repack(const Place& place, DType stored, DType source, const std::byte* from, DType target, std::byte* to) {
  const bool packs = bit_size(source) < bit_size(target);
  const DType narrow = packs ? source : target;
  const int wide_bytes = byte_size(packs ? target : source);
  const auto copy = byte_size(narrow) == 2 ? copy_strip<uint16_t, uint32_t>
                    : wide_bytes == 4      ? copy_strip<uint8_t, uint32_t>
                    : wide_bytes == 2      ? copy_strip<uint8_t, uint16_t>
                                           : copy_strip<uint8_t, uint8_t>;
  for_each_strip(place, stored, [&](Strip strip) { copy(strip, low_bits(bit_size(narrow)), packs, from, to); });
}

}  // namespace

void gather(const Place& place, const std::byte* buffer, DType stored, std::byte* dense) {
  if (is_repacked(place, stored)) return repack(place, stored, stored, buffer, place.view->whole.dtype, dense);
  for (Runs run(place); !run.done(); run.next(), dense += run.bytes()) {
    std::memcpy(dense, buffer + run.offset(), run.bytes());
  }
}

void scatter(const Place& place, const std::byte* dense, std::byte* buffer, DType stored) {
  if (is_repacked(place, stored)) return repack(place, stored, place.view->whole.dtype, dense, stored, buffer);
  for (Runs run(place); !run.done(); run.next(), dense += run.bytes()) {
    std::memcpy(buffer + run.offset(), dense, run.bytes());
  }
}

void load_tile(const Place& place, const std::byte* buffer, DType stored, Tile& tile) {
  const DType dtype = place.view->whole.dtype;
  if (is_repacked(place, stored)) {
    std::vector<std::byte> dense(place.host_bytes());
    gather(place, buffer, stored, dense.data());
    return decode(dtype, dense.data(), tile.integers(), tile.size());
  }
  const int width = byte_size(dtype);
  int32_t* words = tile.integers();
  for (Runs run(place); !run.done(); run.next(), words += run.bytes() / width) {
    decode(dtype, buffer + run.offset(), words, run.bytes() / width);
  }
}

void store_tile(const Place& place, const Tile& tile, std::byte* buffer, DType stored) {
  const DType dtype = place.view->whole.dtype;
  if (is_repacked(place, stored)) {
    std::vector<std::byte> dense(place.host_bytes());
    encode(dtype, tile.integers(), dense.data(), tile.size());
    return scatter(place, dense.data(), buffer, stored);
  }
  const int width = byte_size(dtype);
  const int32_t* words = tile.integers();
  for (Runs run(place); !run.done(); run.next(), words += run.bytes() / width) {
    encode(dtype, words, buffer + run.offset(), run.bytes() / width);
  }
}

}  // namespace tpusim::sim
