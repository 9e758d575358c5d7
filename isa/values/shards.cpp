#include "isa/values/shards.hpp"

#include <algorithm>

namespace tpusim {
namespace {

// Calls `visit` with where each row of the shard begins in it and in the whole, and with its length, all in bytes.
template <typename Visitor>
void for_each_shard_row(const Type& whole, const Shape& shard, const Shape& origin, const Visitor& visit) {
  const int64_t width = byte_size(whole.dtype);
  const int64_t row = shard.empty() ? 1 : shard.back();
  for (int64_t first = 0; first < element_count(shard); first += row) {
    int64_t in_whole = 0;
    int64_t stride = 1;
    int64_t rest = first;
    for (size_t axis = shard.size(); axis-- > 0; stride *= whole.shape[axis], rest /= shard[axis])
      in_whole += (origin[axis] + rest % shard[axis]) * stride;
    visit(first * width, in_whole * width, row * width);
  }
}

}  // namespace

Shape shard_origin(const Mesh& mesh, const HbmTensor& declared, int chip) {
  Shape origin(declared.type.shape.size());
  Shape part = declared.type.shape;
  for (const Split& split : declared.splits) {
    part[split.axis] /= split.parts;
    origin[split.axis] += part[split.axis] * position_along(mesh, split.mesh_axis, chip);
  }
  return origin;
}

Tensor take_shard(const Tensor& whole, const Type& shard, const Shape& origin) {
  Tensor part = Tensor::zeros(shard);
  for_each_shard_row(whole.type, shard.shape, origin, [&](int64_t in_shard, int64_t in_whole, int64_t bytes) {
    std::copy_n(whole.bytes.begin() + in_whole, bytes, part.bytes.begin() + in_shard);
  });
  return part;
}

void put_shard(Tensor& whole, const Tensor& shard, const Shape& origin) {
  for_each_shard_row(whole.type, shard.type.shape, origin, [&](int64_t in_shard, int64_t in_whole, int64_t bytes) {
    std::copy_n(shard.bytes.begin() + in_shard, bytes, whole.bytes.begin() + in_whole);
  });
}

}  // namespace tpusim
