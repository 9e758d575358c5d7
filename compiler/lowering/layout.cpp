#include "compiler/lowering/layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/lowering/constants.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// The tile's register, broadcast to `shape`, which lies between the register's own shape and the tile's.
TileRegister widen(Builder& builder, const TileValue& tile, const Shape& shape) {
  if (builder.stage().type_of(tile.id).shape == shape) return tile.id;
  return builder.tile(Opcode::broadcast, {tile.type.dtype, shape}, {tile.id});
}

TileRegister reshape_register(Builder& builder, TileRegister id, const Shape& shape) {
  const Type type = builder.stage().type_of(id);
  return type.shape == shape ? id : builder.tile(Opcode::reshape, {type.dtype, shape}, {id});
}

}  // namespace

Shape stored_shape(const Builder& builder, const TileValue& tile) {
  Shape shape = builder.stage().type_of(tile.id).shape;
  shape.insert(shape.begin(), tile.type.shape.size() - shape.size(), 1);
  return shape;
}

TileRegister materialize(Builder& builder, const TileValue& tile) { return widen(builder, tile, tile.type.shape); }

Operand as_operand(const Value& value, DType dtype, std::string_view what) {
  if (const auto* tile = value.get<TileValue>()) {
    if (tile->type.dtype == dtype) return tile->id;
    refuse("{} is {}, where {} is needed; convert it with {}(...)", what, to_string(tile->type), name(dtype),
           name(dtype));
  }
  if (!value.is_number() && !value.is<Scalar>()) value.must_be(what, "a tile, a scalar or a number");
  if (is_float(dtype) && value.is_number()) return value.number(what);
  if (value.is<double>()) {
    refuse("{} is {}, where {} is needed; convert the integers with f32(...)", what, describe(value), name(dtype));
  }
  // As for scalars, a bit pattern such as 0xF0 is welcome.
  const int64_t patterns = int64_t{1} << bit_size(dtype);
  if (value.is<int64_t>() && (value.integer(what) >= patterns || value.integer(what) < -patterns / 2)) {
    refuse("{} is {}, which does not fit in {}", what, value.integer(what), name(dtype));
  }
  return value.scalar(what);
}

TileValue as_tile(Builder& builder, const Value& value, DType dtype) {
  if (const auto* tile = value.get<TileValue>()) return *tile;
  const Type type{dtype, {}};
  return {builder.tile(Opcode::broadcast, type, {as_operand(value, dtype, "the value")}), type};
}

Shape complete_shape(Shape shape, const Shape& original) {
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  check_shape(shape);
  if (unknown != shape.end()) *unknown = std::max<int64_t>(element_count(original) / element_count(shape), 1);
  check_shape(shape);
  if (element_count(shape) != element_count(original)) {
    refuse("{} has {} elements, so it cannot become {}", to_string(original), element_count(original),
           to_string(shape));
  }
  return shape;
}

Values complete_indices(const Values& indices, const Shape& shape) {
  const auto given = std::ranges::count_if(indices, [](const Value& index) { return !index.is<None, Ellipsis>(); });
  if (given > std::ssize(shape)) refuse("{} indices are too many for the shape {}", given, to_string(shape));
  Values completed = indices;
  auto gap = std::ranges::find_if(completed, [](const Value& index) { return index.is<Ellipsis>(); });
  if (gap != completed.end()) gap = completed.erase(gap);
  completed.insert(gap, shape.size() - given, Slice{});
  return completed;
}

Range resolve_range(const Value& index, int64_t length) {
  if (index.is<Scalar>()) return {.base = index.get<Scalar>()->id, .squeezed = true};
  if (index.is<Ellipsis>()) refuse("a subscript may have one '...'");
  if (!index.is<Slice, Stretch>()) {
    if (!index.fits_scalar()) index.must_be("an index", "an integer, a scalar, a slice or ds(start, size)");
    return {.offset = resolve_index(index.integer(""), length, "the index"), .squeezed = true};
  }
  const Range range = index.is<Slice>() ? resolve(*index.get<Slice>(), length) : index.get<Stretch>()->range;
  if (range.size == 0) refuse("this slice takes nothing of an axis of {}", length);
  const int64_t last = range.offset + (range.count ? 0 : (range.size - 1) * range.step);
  if (range.offset < 0 || last >= length || range.size > length) {
    refuse("this slice takes {} elements from {} on, but the axis has {}", range.size, range.offset, length);
  }
  return range;
}

TileValue iota(Builder& builder, const Shape& shape, int64_t axis) {
  check_shape(shape);
  axis = resolve_index(axis, std::ssize(shape), "the axis");
  Shape stored(shape.size(), 1);
  stored[axis] = shape[axis];
  return {builder.tile(Opcode::iota, {DType::i32, stored}, {axis}), {DType::i32, shape}};
}

TileValue broadcast(const TileValue& tile, const Shape& shape) {
  check_shape(shape);
  if (broadcast_shapes(tile.type.shape, shape) != shape) {
    refuse("{} does not broadcast to {}", to_string(tile.type), to_string(shape));
  }
  return {tile.id, {tile.type.dtype, shape}};
}

TileValue reshape(Builder& builder, const TileValue& tile, const Shape& shape) {
  const Shape& from = tile.type.shape;
  const Type type{tile.type.dtype, complete_shape(shape, from)};
  Shape stored = stored_shape(builder, tile);
  Shape wanted = type.shape;
  if (element_count(stored) == 1) return {reshape_register(builder, tile.id, {}), type};
  if (without_ones(from) == without_ones(wanted)) {
    size_t axis = 0;
    for (int64_t& size : wanted) {
      if (size == 1) continue;
      while (from[axis] == 1) ++axis;
      size = stored[axis++];
    }
    return {reshape_register(builder, tile.id, wanted), type};
  }
  // A value that is the same in every lane stays so.
  const bool keeps_lanes = stored.back() == 1 && from.back() == wanted.back();
  stored = from;
  if (keeps_lanes) stored.back() = wanted.back() = 1;
  return {reshape_register(builder, widen(builder, tile, stored), wanted), type};
}

TileValue bitcast(Builder& builder, const TileValue& tile, DType dtype) {
  if (dtype == tile.type.dtype) return tile;
  if (dtype == DType::boolean || tile.type.dtype == DType::boolean) refuse("a mask has no bits to cast; convert it");
  Type type{dtype, tile.type.shape};
  if (bit_size(dtype) == bit_size(tile.type.dtype)) {
    return {builder.tile(Opcode::bitcast, {dtype, builder.stage().type_of(tile.id).shape}, {tile.id}), type};
  }
  const int64_t column_bits = type.rank() < 2 ? 0 : type.shape[type.rank() - 2] * bit_size(tile.type.dtype);
  if (column_bits == 0 || column_bits % bit_size(dtype) != 0) {
    refuse("the rows of {} do not pack into whole rows of {}", to_string(tile.type), name(dtype));
  }
  type.shape[type.rank() - 2] = column_bits / bit_size(dtype);
  return {builder.tile(Opcode::bitcast, type, {materialize(builder, tile)}), type};
}

TileValue index_tile(Builder& builder, const TileValue& tile, const Values& indices) {
  const Shape stored = stored_shape(builder, tile);
  TileValue part{tile.id, {tile.type.dtype, {}}};
  Shape stored_part;
  Shape result;
  std::vector<Operand> operands{tile.id};
  for (const Value& index : complete_indices(indices, tile.type.shape)) {
    if (index.is<None>()) {
      result.push_back(1);
      continue;
    }
    const size_t axis = stored_part.size();
    const Range range = resolve_range(index, tile.type.shape[axis]);
    if (range.base || range.count)
      refuse("a tile's indices must be constants; index the reference that it was loaded from");
    const bool repeats = stored[axis] == 1;
    operands.insert(operands.end(), {repeats ? 0 : range.offset, repeats ? 1 : range.step});
    stored_part.push_back(repeats ? 1 : range.size);
    part.type.shape.push_back(range.size);
    if (!range.squeezed) result.push_back(range.size);
  }
  if (stored_part != stored) {
    operands.front() = reshape_register(builder, tile.id, stored);
    part.id = builder.tile(Opcode::slice, {tile.type.dtype, stored_part}, operands);
  }
  return reshape(builder, part, result);
}

TileValue transpose(Builder& builder, const TileValue& tile, Shape axes) {
  const int rank = tile.type.rank();
  Shape in_order(rank);
  std::iota(in_order.begin(), in_order.end(), 0);
  if (axes.empty()) {
    axes = in_order;
    if (rank > 1) std::swap(axes[rank - 2], axes[rank - 1]);
  }
  if (!std::ranges::is_permutation(axes, in_order)) {
    refuse("the axes {} must name each axis of {} once", to_string(axes), to_string(tile.type));
  }
  if (axes == in_order) return tile;

  const Shape stored = stored_shape(builder, tile);
  const TileRegister source = reshape_register(builder, tile.id, stored);
  Type type{tile.type.dtype, {}};
  Type stored_type = type;
  std::vector<Operand> operands{source};
  for (const int64_t axis : axes) {
    type.shape.push_back(tile.type.shape[axis]);
    stored_type.shape.push_back(stored[axis]);
    operands.emplace_back(axis);
  }
  TileValue result{builder.tile(Opcode::transpose, stored_type, operands), type};
  std::swap(in_order[rank - 2], in_order[rank - 1]);
  if (axes == in_order && stored == tile.type.shape) result.transpose_of = source;
  return result;
}

TileValue concatenate(Builder& builder, const Values& tiles, int64_t axis) {
  if (tiles.empty()) refuse("concatenate needs at least one tile");
  const TileValue& first = tiles.front().tile("each part");
  axis = resolve_index(axis, first.type.rank(), "the axis");
  Type type = first.type;
  type.shape[axis] = 0;
  bool repeats = stored_shape(builder, first)[axis] == 1;
  for (const Value& value : tiles) {
    Type other = value.tile("each part").type;
    if (other.rank() == type.rank()) type.shape[axis] += std::exchange(other.shape[axis], first.type.shape[axis]);
    if (other != first.type) {
      refuse("{} and {} may differ along axis {} only", to_string(first.type), to_string(value.tile("").type), axis);
    }
    repeats = repeats && value.tile("").id == first.id;
  }
  check_shape(type.shape);
  if (repeats || tiles.size() == 1) return {first.id, type};
  std::vector<Operand> operands{axis};
  for (const Value& value : tiles) operands.emplace_back(materialize(builder, value.tile("")));
  return {builder.tile(Opcode::concatenate, type, operands), type};
}

TileValue roll(Builder& builder, const TileValue& tile, const Operand& shift, int64_t axis) {
  axis = resolve_index(axis, tile.type.rank(), "the axis");
  return {builder.tile(Opcode::roll, tile.type, {materialize(builder, tile), axis, shift}), tile.type};
}

TileValue roll_strided(Builder& builder, const TileValue& tile, const Operand& shift, int64_t axis, int64_t stride,
                       int64_t stride_axis) {
  axis = resolve_index(axis, tile.type.rank(), "the axis");
  stride_axis = resolve_index(stride_axis, tile.type.rank(), "the stride's axis");
  if (stride_axis == axis) refuse("the stride's axis must be another than the one that is rolled");
  const std::vector<Operand> operands{materialize(builder, tile), axis, shift, stride % tile.type.shape[axis],
                                      stride_axis};
  return {builder.tile(Opcode::roll_strided, tile.type, operands), tile.type};
}

TileValue gather(Builder& builder, const TileValue& tile, const TileValue& indices, int64_t axis) {
  axis = resolve_index(axis, tile.type.rank(), "the axis");
  if (!is_integer(indices.type.dtype) || indices.type.rank() != tile.type.rank()) {
    refuse("the indices are {}; give integers with as many axes as {}", to_string(indices.type), to_string(tile.type));
  }
  Shape others = tile.type.shape;
  others[axis] = 1;
  const std::optional<Shape> shape = broadcast_shapes(others, indices.type.shape);
  if (!shape)
    refuse("{} and its indices {} may differ along axis {} only", to_string(tile.type), to_string(indices.type), axis);
  Shape source_shape = *shape;
  source_shape[axis] = tile.type.shape[axis];
  const TileRegister source = materialize(builder, broadcast(tile, source_shape));
  const Type type{tile.type.dtype, *shape};
  return {builder.tile(Opcode::gather, type, {source, axis, materialize(builder, broadcast(indices, *shape))}), type};
}

}  // namespace tpusim::compiler
