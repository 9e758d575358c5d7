#include "compiler/lowering/reductions.hpp"

#include <limits>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/constants.hpp"
#include "compiler/lowering/layout.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

int64_t axis_to_reduce(const TileValue& tile, int64_t axis) {
  if (tile.type.dtype == DType::boolean) refuse("a mask cannot be reduced; convert it with i32(...)");
  return resolve_index(axis, tile.type.rank(), "the axis");
}

// Narrow floats may have no infinity, and would be rounded at every step.
Value with_wide_floats(Builder& builder, const TileValue& tile) {
  return is_float(tile.type.dtype) ? convert(builder, tile, DType::f32) : tile;
}

}  // namespace

TileValue reduce(Builder& builder, Opcode opcode, const TileValue& tile, int64_t axis) {
  axis = axis_to_reduce(tile, axis);
  Type type = tile.type;
  type.shape[axis] = 1;
  if (opcode == Opcode::argmax || opcode == Opcode::argmin) type.dtype = DType::i32;
  return {builder.tile(opcode, type, {materialize(builder, tile), axis}), type};
}

// The scan of Hillis and Steele: after each step, an element is the sum of twice as many before it.
Value cumulative_sum(Builder& builder, const TileValue& tile, int64_t axis) {
  axis = axis_to_reduce(tile, axis);
  const Value positions = iota(builder, tile.type.shape, axis);
  Value sums = with_wide_floats(builder, tile);
  for (int64_t distance = 1; distance < tile.type.shape[axis]; distance *= 2) {
    const Value earlier = roll(builder, sums.tile(""), distance, axis);
    sums = binary(builder, "+", sums, where(builder, binary(builder, "<", positions, distance), int64_t{0}, earlier));
  }
  return convert(builder, sums, tile.type.dtype);
}

// Takes the largest element out, `count` times.
Value top_k(Builder& builder, const TileValue& tile, int64_t count, int64_t axis) {
  axis = axis_to_reduce(tile, axis);
  const DType dtype = tile.type.dtype;
  const int64_t size = tile.type.shape[axis];
  if (count < 1 || count > size) refuse("k is {}; give 1 to {}, the size of the axis", count, size);
  const Value lowest =
      is_float(dtype) ? Value(-std::numeric_limits<double>::infinity()) : Value(range_of(dtype).lowest);
  Shape shape = tile.type.shape;
  shape[axis] = count;
  const Value ranks = iota(builder, shape, axis);

  Value remaining = with_wide_floats(builder, tile);
  // An element that is taken gets the lowest value and the position `size`, so it loses a tie with any that is left.
  Value positions = iota(builder, tile.type.shape, axis);
  Value values;
  Value indices;
  for (int64_t rank = 0; rank < count; ++rank) {
    const Value largest = reduce(builder, Opcode::reduce_max, remaining.tile(""), axis);
    const Value candidates = where(builder, binary(builder, "<", remaining, largest), size, positions);
    const Value index = reduce(builder, Opcode::reduce_min, candidates.tile(""), axis);
    const Value is_taken = binary(builder, "==", positions, index);
    remaining = where(builder, is_taken, lowest, remaining);
    positions = where(builder, is_taken, size, positions);
    const Value is_here = binary(builder, "==", ranks, rank);
    values = rank == 0 ? largest : where(builder, is_here, largest, values);
    indices = rank == 0 ? index : where(builder, is_here, index, indices);
  }
  return make_list(Values{convert(builder, values, dtype), indices});
}

}  // namespace tpusim::compiler
