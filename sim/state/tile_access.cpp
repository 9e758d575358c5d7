#include "sim/state/tile_access.hpp"

#include <utility>
#include <vector>

#include "isa/values/number_format.hpp"

namespace tpusim::sim {
namespace {

// A view of wider elements packs neighbouring rows into its words. This calls `visit(offset in the buffer, offset in
// the dense array)` for each narrow element.
template <typename Visitor>
void for_each_packed(const Place& place, int64_t narrow, const Visitor& visit) {
  const int64_t wide = byte_size(place.view->whole.dtype);
  const int64_t columns = place.view->whole.shape.back();
  int64_t dense = 0;
  for (Runs run(place); !run.done(); run.next()) {
    int64_t column = run.offset() / wide % columns;
    int64_t row_start = run.offset() - column * wide;
    for (const int64_t end = dense + run.bytes(); dense < end;) {
      for (int64_t part = 0; part * narrow < wide; ++part, dense += narrow)
        visit(row_start + (part * columns + column) * narrow, dense);
      if (++column == columns) row_start += std::exchange(column, 0) * wide;
    }
  }
}

void copy_element(std::byte* to, const std::byte* from, int64_t bytes) {
  to[0] = from[0];
  if (bytes == 2) to[1] = from[1];
}

}  // namespace

void load_tile(const Place& place, const std::byte* buffer, DType stored, Tile& tile) {
  const DType dtype = place.view->whole.dtype;
  const int narrow = byte_size(stored);
  if (byte_size(dtype) != narrow) {
    std::vector<std::byte> dense(place.bytes());
    for_each_packed(place, narrow, [&](int64_t from, int64_t to) { copy_element(&dense[to], buffer + from, narrow); });
    decode(dtype, dense.data(), tile.integers(), tile.size());
    return;
  }
  int32_t* words = tile.integers();
  for (Runs run(place); !run.done(); run.next(), words += run.bytes() / narrow) {
    decode(dtype, buffer + run.offset(), words, run.bytes() / narrow);
  }
}

void store_tile(const Place& place, const Tile& tile, std::byte* buffer, DType stored) {
  const DType dtype = place.view->whole.dtype;
  const int narrow = byte_size(stored);
  if (byte_size(dtype) != narrow) {
    std::vector<std::byte> dense(place.bytes());
    encode(dtype, tile.integers(), dense.data(), tile.size());
    for_each_packed(place, narrow, [&](int64_t to, int64_t from) { copy_element(buffer + to, &dense[from], narrow); });
    return;
  }
  const int32_t* words = tile.integers();
  for (Runs run(place); !run.done(); run.next(), words += run.bytes() / narrow) {
    encode(dtype, words, buffer + run.offset(), run.bytes() / narrow);
  }
}

}  // namespace tpusim::sim
