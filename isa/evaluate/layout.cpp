// Instructions that move words without computing on them.
#include <algorithm>
#include <vector>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/rows.hpp"
#include "isa/values/number_format.hpp"

namespace tpusim {
namespace {

void copy_strided(const int32_t* source, const Strides& strides, Tile& result) {
  const Rows<1> rows(result.type().shape, {strides});
  const int64_t length = rows.length();
  const int64_t stride = rows.stride(0);
  // Far-apart words are read in narrow bands, so that the next row finds their cache lines still there.
  const int64_t band = stride > 1 ? 16 : length;
  for (int64_t start = 0; start < length; start += band) {
    const int64_t count = std::min(band, length - start);
    rows.for_each([&](int64_t first, const auto& offsets) {
      const int32_t* from = source + offsets[0] + start * stride;
      int32_t* to = result.integers() + first + start;
      if (stride == 0) {
        std::fill_n(to, count, *from);
      } else if (stride == 1) {
        std::copy_n(from, count, to);
      } else {
        for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
      }
    });
  }
}

// Element i of the result comes from the index `index_of(i, its own index)` along the axis, modulo the axis's size.
template <typename IndexOf>
void pick_along(const Tile& source, int64_t axis, Tile& result, IndexOf index_of) {
  const auto [outer, size, inner] = AroundAxis(result.type().shape, axis);
  const int64_t source_size = source.type().shape[axis];
  for (int64_t slab = 0, i = 0; slab < outer; ++slab) {
    for (int64_t own = 0; own < size; ++own) {
      for (int64_t within = 0; within < inner; ++within, ++i) {
        const int64_t index = index_of(i, own) % source_size;
        result.integers()[i] =
            source.integers()[(slab * source_size + (index < 0 ? index + source_size : index)) * inner + within];
      }
    }
  }
}

// Between two types of one width.
void reinterpret(DType from, const int32_t* source, DType to, int32_t* result, int64_t count) {
  thread_local std::vector<std::byte> stored;
  stored.resize(std::max<size_t>(stored.size(), count * byte_size(from)));
  encode(from, source, stored.data(), count);
  decode(to, stored.data(), result, count);
}

}  // namespace

void broadcast(const Tile& source, Tile& result) {
  copy_strided(source.integers(), strides_of(source.type().shape, result.type().shape.size()), result);
}

void reshape(const Tile& source, Tile& result) { std::copy_n(source.integers(), source.size(), result.integers()); }

void slice(const Tile& source, std::span<const int64_t> starts_and_steps, Tile& result) {
  const Shape& shape = source.type().shape;
  Strides strides = strides_of(shape, shape.size());
  const int32_t* first = source.integers();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    first += starts_and_steps[2 * axis] * strides[axis];
    strides[axis] *= starts_and_steps[2 * axis + 1];
  }
  copy_strided(first, strides, result);
}

void transpose(const Tile& source, std::span<const int64_t> axes, Tile& result) {
  const Strides dense = strides_of(source.type().shape, axes.size());
  Strides strides{};
  std::ranges::transform(axes, strides.begin(), [&](int64_t axis) { return dense[axis]; });
  copy_strided(source.integers(), strides, result);
}

void concatenate(std::span<const Tile* const> parts, int64_t axis, Tile& result) {
  const int64_t slabs = AroundAxis(result.type().shape, axis).outer;
  int32_t* to = result.integers();
  for (int64_t slab = 0; slab < slabs; ++slab) {
    for (const Tile* part : parts) {
      const int64_t length = part->size() / slabs;
      to = std::copy_n(part->integers() + slab * length, length, to);
    }
  }
}

void roll(const Tile& source, int64_t axis, int64_t shift, Tile& result) {
  const auto [outer, size, inner] = AroundAxis(source.type().shape, axis);
  const int64_t new_first = (size - shift % size) % size;
  for (int64_t slab = 0; slab < outer; ++slab) {
    const int32_t* from = source.integers() + slab * size * inner;
    std::rotate_copy(from, from + new_first * inner, from + size * inner, result.integers() + slab * size * inner);
  }
}

void roll_strided(const Tile& source, std::span<const int64_t> integers, Tile& result) {
  const int64_t shift = integers[1];
  const int64_t stride = integers[2];
  const AroundAxis steps(source.type().shape, integers[3]);
  pick_along(source, integers[0], result,
             [&](int64_t i, int64_t own) { return own - shift - i / steps.inner % steps.size * stride; });
}

void gather(const Tile& source, int64_t axis, const Tile& indices, Tile& result) {
  const int64_t own_bits = is_unsigned(indices.type().dtype) ? int64_t{UINT32_MAX} : -1;
  pick_along(source, axis, result, [&](int64_t i, int64_t /*own*/) { return indices.integers()[i] & own_bits; });
}

void iota(int64_t axis, Tile& result) {
  const auto [outer, size, inner] = AroundAxis(result.type().shape, axis);
  int32_t* to = result.integers();
  for (int64_t index = 0; index < size; ++index) to = std::fill_n(to, inner, static_cast<int32_t>(index));
  for (int64_t slab = 1; slab < outer; ++slab) to = std::copy_n(result.integers(), size * inner, to);
  convert_words(DType::i32, result.integers(), result.type().dtype, result.integers(), result.size());
}

void bitcast(const Tile& source, Tile& result) {
  const DType from = source.type().dtype;
  const DType to = result.type().dtype;
  if (bit_size(from) == bit_size(to)) return reinterpret(from, source.integers(), to, result.integers(), result.size());

  thread_local Tile bits;
  bits.reset(source.type());
  reinterpret(from, source.integers(), integer_type(bit_size(from)), bits.integers(), source.size());

  const bool packs = bit_size(from) < bit_size(to);
  Tile& wide = packs ? result : bits;
  Tile& narrow = packs ? bits : result;
  const int width = std::min(bit_size(from), bit_size(to));
  const int64_t parts = narrow.size() / wide.size();
  const int64_t columns = result.type().shape.back();
  if (packs) std::fill_n(wide.integers(), wide.size(), 0);
  for (int64_t row = 0; row < narrow.size() / columns; ++row) {
    int32_t* part = narrow.integers() + row * columns;
    int32_t* whole = wide.integers() + row / parts * columns;
    const int shift = static_cast<int>(row % parts) * width;
    if (packs) {
      for (int64_t i = 0; i < columns; ++i) whole[i] |= (part[i] & ((1 << width) - 1)) << shift;
    } else {
      for (int64_t i = 0; i < columns; ++i) part[i] = whole[i] >> shift;
    }
  }
  reinterpret(integer_type(bit_size(to)), result.integers(), to, result.integers(), result.size());
}

}  // namespace tpusim
