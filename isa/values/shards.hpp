// Cuts a tensor into the parts that the chips of a mesh hold, and joins those again.
#pragma once

#include "isa/program.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim {

// The index in the whole tensor of the chip's first element.
Shape shard_origin(const Mesh& mesh, const HbmTensor& declared, int chip);

Tensor take_shard(const Tensor& whole, const Type& shard, const Shape& origin);
void put_shard(Tensor& whole, const Tensor& shard, const Shape& origin);

}  // namespace tpusim
