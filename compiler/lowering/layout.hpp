// Operations that make tiles or rearrange their elements.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// The shape of the tile's register, with leading ones up to the tile's rank.
Shape stored_shape(const Builder& builder, const TileValue& tile);
// A register that holds every element.
TileRegister materialize(Builder& builder, const TileValue& tile);
// A constant, scalar or tile as an operand of type `dtype`. `what` names it if it has another type.
Operand as_operand(const Value& value, DType dtype, std::string_view what);
// Turns a constant or scalar into a tile of shape ().
TileValue as_tile(Builder& builder, const Value& value, DType dtype);

// Replaces a -1 in `shape`, and refuses a shape that does not hold the elements of `original`.
Shape complete_shape(Shape shape, const Shape& original);
// Replaces an ellipsis, or the indices left out at the end, by full slices.
Values complete_indices(const Values& indices, const Shape& shape);
// What an index takes of an axis. Refuses a constant one that is outside.
Range resolve_range(const Value& index, int64_t length);

TileValue iota(Builder& builder, const Shape& shape, int64_t axis);
TileValue broadcast(const TileValue& tile, const Shape& shape);
TileValue reshape(Builder& builder, const TileValue& tile, const Shape& shape);
TileValue bitcast(Builder& builder, const TileValue& tile, DType dtype);
TileValue index_tile(Builder& builder, const TileValue& tile, const Values& indices);
// With no axes, swaps the last two.
TileValue transpose(Builder& builder, const TileValue& tile, Shape axes = {});
TileValue concatenate(Builder& builder, const Values& tiles, int64_t axis);
TileValue roll(Builder& builder, const TileValue& tile, const Operand& shift, int64_t axis);
// The shift grows by `stride` with each step along `stride_axis`.
TileValue roll_strided(Builder& builder, const TileValue& tile, const Operand& shift, int64_t axis, int64_t stride,
                       int64_t stride_axis);
// As NumPy's take_along_axis.
TileValue gather(Builder& builder, const TileValue& tile, const TileValue& indices, int64_t axis);

}  // namespace tpusim::compiler
