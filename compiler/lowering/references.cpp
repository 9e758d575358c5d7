#include "compiler/lowering/references.hpp"

#include <algorithm>
#include <utility>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/layout.hpp"
#include "compiler/lowering/scalars.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

Operand base_of(const Range& range) { return range.base ? Operand(*range.base) : Operand(int64_t{0}); }

void set_base(Range& range, const Operand& base) {
  range.base.reset();
  if (const auto* scalar = std::get_if<ScalarRegister>(&base)) range.base = *scalar;
}

// `inner` counts in the elements that `outer` takes.
Range compose(Builder& builder, const Range& outer, Range inner) {
  if (outer.count && inner != Range{.size = outer.size})
    refuse("an axis whose size is set at run time cannot be sliced again");
  if (outer.count) return outer;
  set_base(inner, builder.scalar(Opcode::s_add, base_of(outer),
                                 builder.scalar(Opcode::s_multiply, base_of(inner), outer.step)));
  inner.offset = outer.offset + inner.offset * outer.step;
  inner.step = inner.size == 1 ? 1 : inner.step * outer.step;
  return inner;
}

// A constant index or `ds` that leaves an axis of `length`, as a run-time one, which faults only if it is used.
std::optional<Range> deferred_range(Builder& builder, const Value& index, int64_t length, Bounds bounds, bool in_hbm) {
  if (bounds == Bounds::refused || !index.is<int64_t, Stretch>()) return std::nullopt;
  Range range = index.is<Stretch>() ? index.get<Stretch>()->range
                                    : Range{.offset = std::get<int64_t>(index.count("the index")), .squeezed = true};
  const int64_t lowest = range.squeezed && bounds != Bounds::as_in_pallas ? -length : 0;
  const int64_t last = range.offset + (range.count ? 0 : (range.size - 1) * range.step);
  if (range.offset >= lowest && last < length && range.size <= length) return std::nullopt;
  // Only a DMA can be longer than its axis, by ending in the padding that the tensor has in HBM.
  if (range.size > length && !in_hbm) return std::nullopt;
  if (range.size > length && !range.count) range.count = builder.in_register(range.size);
  if (!range.base) range.base = builder.in_register(int64_t{0});
  return range;
}

// Recounts an axis in rows of `to` units instead of `from`. Fails if the range would split a row.
bool regroup(Builder& builder, Range& range, int64_t& length, int64_t from, int64_t to) {
  const bool stays_whole =
      (range.offset * from) % to == 0 && (range.size * from) % to == 0 && (length * from) % to == 0;
  if (!stays_whole || range.step != 1 || range.count || (range.base && from % to != 0)) return false;
  if (range.base) set_base(range, builder.scalar(Opcode::s_multiply, base_of(range), from / to));
  range.offset = range.offset * from / to;
  range.size = range.size * from / to;
  length = length * from / to;
  return true;
}

// As regroup(), for a bitcast. Its start and size may be set at run time, and are then checked to be whole words.
bool repack_rows(Builder& builder, Range& range, int64_t& length, int64_t from, int64_t to) {
  const auto recounted = [&](std::optional<ScalarRegister> rows) -> std::optional<ScalarRegister> {
    if (!rows) return std::nullopt;
    if (to > from) builder.emit(Opcode::assert_multiple, {*rows, to / from});
    return builder.in_register(from > to ? builder.scalar(Opcode::s_multiply, *rows, from / to)
                                         : builder.scalar(Opcode::s_divide, *rows, to / from));
  };
  const std::optional<ScalarRegister> base = recounted(std::exchange(range.base, std::nullopt));
  const std::optional<ScalarRegister> count = recounted(std::exchange(range.count, std::nullopt));
  const bool stays_whole = regroup(builder, range, length, from, to);
  range.base = base;
  range.count = count;
  return stays_whole;
}

// Once a second-last axis of size 1 has been indexed away, the rows are those of the axis before it.
void drop_unit_rows(View& view) {
  while (view.ranges.size() > 2 && view.whole.shape.end()[-2] == 1 &&
         view.ranges.end()[-2] == Range{.squeezed = true}) {
    view.whole.shape.erase(view.whole.shape.end() - 2);
    view.ranges.erase(view.ranges.end() - 2);
  }
}

// Succeeds if `shape` differs from the view's only by axes of size 1.
std::optional<View> with_unit_axes(Builder& builder, const View& view, const Shape& shape) {
  const Shape from = view.type().shape;
  Values indices;
  size_t axis = 0;
  for (const int64_t size : shape) {
    for (; size != 1 && axis < from.size() && from[axis] == 1; ++axis) indices.emplace_back(int64_t{0});
    const bool matches = axis < from.size() && from[axis] == size;
    if (!matches && size != 1) return std::nullopt;
    indices.push_back(matches ? Value(Slice{}) : Value());
    axis += matches ? 1 : 0;
  }
  indices.insert(indices.end(), from.size() - axis, int64_t{0});
  return index_view(builder, view, indices);
}

// Whether the view has another element width than its tensor or buffer, so that rows are packed or unpacked.
bool is_packed(const Builder& builder, const View& view) {
  return bit_size(view.whole.dtype) != bit_size(builder.own_type(view).dtype);
}

void check_on_core(const View& view) {
  if (view.space == Space::hbm)
    refuse("this is in HBM, which only DMAs reach; declare a `block` of it or use start_copy");
  if (view.space == Space::semaphore)
    refuse("a semaphore cannot be loaded or stored; use read_semaphore, signal or a DMA");
  if (std::ranges::any_of(view.ranges, [](const Range& range) { return range.count.has_value(); })) {
    refuse("only a DMA may have a size that is set at run time; use a constant size and a mask");
  }
}

bool is_scalar_cell(const View& view) {
  return view.space == Space::smem && view.type().shape.empty() && !is_float(view.whole.dtype);
}

void check_copy_end(const View& view, const View& semaphore) {
  if (view.space == Space::semaphore) refuse("a semaphore cannot be copied; it is the last argument");
  check_semaphore(semaphore, "the last argument");
}

}  // namespace

View index_view(Builder& builder, const View& view, const Values& indices, Bounds bounds) {
  View part = view;
  size_t axis = 0;
  for (const Value& index : complete_indices(indices, view.type().shape)) {
    while (axis < part.ranges.size() && part.ranges[axis].squeezed) ++axis;
    if (index.is<None>()) {
      if (is_packed(builder, view) && axis + 2 > part.ranges.size()) refuse("add this axis to the loaded tile instead");
      part.whole.shape.insert(part.whole.shape.begin() + static_cast<ptrdiff_t>(axis), 1);
      part.ranges.insert(part.ranges.begin() + static_cast<ptrdiff_t>(axis), Range{});
    } else {
      Range& outer = part.ranges[axis];
      // A run-time index is checked against the whole buffer, so it would hide a constant that leaves only a part.
      const bool may_defer = bounds == Bounds::as_in_pallas || outer.size == part.whole.shape[axis];
      const std::optional<Range> deferred =
          may_defer ? deferred_range(builder, index, outer.size, bounds, view.space == Space::hbm) : std::nullopt;
      outer = compose(builder, outer, deferred ? *deferred : resolve_range(as_scalar(builder, index), outer.size));
    }
    ++axis;
  }
  check_shape(part.whole.shape);
  return part;
}

View reshape_view(Builder& builder, const View& view, const Shape& shape) {
  const Shape wanted = complete_shape(shape, view.type().shape);
  if (std::optional<View> simple = with_unit_axes(builder, view, wanted)) return *simple;

  // The axes before the first that has several elements keep their index. That one is regrouped, and the rest are
  // whole.
  const auto first = std::ranges::find_if(view.ranges, [](const Range& range) { return range.size > 1; });
  const auto axis = static_cast<size_t>(first - view.ranges.begin());
  View result = view;
  result.whole.shape.resize(axis + 1);
  result.ranges.resize(axis + 1);
  for (size_t i = 0; i < axis; ++i) result.ranges[i].squeezed = true;
  bool is_contiguous = true;
  for (size_t i = axis + 1; i < view.ranges.size(); ++i) {
    is_contiguous = is_contiguous && view.ranges[i].size == view.whole.shape[i] && !view.ranges[i].count;
  }
  const int64_t elements = element_count(wanted);
  if (!is_contiguous || !regroup(builder, result.ranges.back(), result.whole.shape.back(), elements / first->size,
                                 elements / wanted.front())) {
    refuse("this view is not one aligned, contiguous piece, so it cannot become {}; reshape before slicing",
           to_string(wanted));
  }
  for (size_t i = 1; i < wanted.size(); ++i) {
    result.whole.shape.push_back(wanted[i]);
    result.ranges.push_back({.size = wanted[i]});
  }
  if (is_packed(builder, view)) {
    result.packed_columns = view.packed_row_length() == result.whole.shape.back() ? 0 : view.packed_row_length();
  }
  check_shape(result.whole.shape);
  return result;
}

View bitcast_view(Builder& builder, const View& view, DType dtype) {
  if (view.space == Space::semaphore) refuse("a semaphore has no bits to cast");
  if (dtype == DType::boolean || view.whole.dtype == DType::boolean) refuse("a mask has no bits to cast; convert it");
  View result = view;
  result.whole.dtype = dtype;
  const int from = bit_size(view.whole.dtype);
  const int to = bit_size(dtype);
  if (from == to) return result;
  if (view.space == Space::smem) refuse("SMEM has no rows to pack; bitcast to a type of the same width");
  if (view.packed_columns > 0)
    refuse("this view has reshaped its packed rows, so it keeps its width; bitcast before reshaping");
  drop_unit_rows(result);
  const size_t rows = result.ranges.size() - 2;
  if (result.ranges.size() < 2 || result.ranges[rows].squeezed ||
      !repack_rows(builder, result.ranges[rows], result.whole.shape[rows], from, to)) {
    refuse("the rows of this view do not pack into whole rows of {}; bitcast before slicing", name(dtype));
  }
  return result;
}

Value load(Builder& builder, const View& view) {
  check_on_core(view);
  if (!is_scalar_cell(view)) return TileValue{builder.tile(Opcode::load, view.type(), {view}), view.type()};
  const ScalarRegister result = builder.new_scalar();
  builder.emit(Opcode::s_load, {result, view});
  return Scalar{result};
}

void store(Builder& builder, const View& view, const Value& value, const Value& mask) {
  check_on_core(view);
  const Type type = view.type();
  if (mask.is<None>() && is_scalar_cell(view) && (value.fits_scalar() || is_single_element(value))) {
    builder.emit(Opcode::s_store, {view, as_scalar(builder, value).scalar("the value")});
    return;
  }
  if (view.space == Space::smem && !is_float(type.dtype) && (value.is<TileValue>() || !mask.is<None>())) {
    refuse("a tile cannot be stored to integers in SMEM; store one element at a time, or copy it from VMEM with a DMA");
  }
  const bool is_float_scalar =
      value.is<TileValue>() && value.tile("").type == Type{DType::f32, {}} && is_float(type.dtype);
  const Value stored = is_float_scalar ? convert(builder, value, type.dtype) : value;
  if (stored.is<TileValue>()) broadcast(stored.tile(""), type.shape);
  const Operand operand = as_operand(stored, type.dtype, "the stored value");
  if (mask.is<None>()) {
    builder.emit(Opcode::store, {view, operand});
    return;
  }
  const TileValue mask_tile = broadcast(as_tile(builder, mask, DType::boolean), type.shape);
  as_operand(mask_tile, DType::boolean, "the mask");
  builder.emit(Opcode::store_masked, {view, operand, mask_tile.id});
}

void check_semaphore(const View& semaphore, std::string_view what) {
  if (semaphore.space != Space::semaphore || element_count(semaphore.type().shape) != 1)
    Value(Reference{semaphore}).must_be(what, "one semaphore");
}

void check_copy(const Program& program, const View& source, const View& destination, const View& semaphore) {
  if (destination.space == Space::hbm && program.tensors[destination.index].role == Role::input) {
    refuse("{} is an input; to update it in place, list it among the outputs too",
           program.tensors[destination.index].name);
  }
  check_copy_end(source, semaphore);
  check_copy_end(destination, semaphore);
  const Type from = source.type();
  const Type to = destination.type();
  if (from.dtype != to.dtype || element_count(from.shape) != element_count(to.shape)) {
    refuse("a DMA cannot copy {} to {}: they need the same type and as many elements", to_string(from), to_string(to));
  }
}

void wait_copy(Builder& builder, const View& destination, const View& semaphore) {
  check_copy_end(destination, semaphore);
  builder.emit(Opcode::wait, {destination, semaphore});
}

}  // namespace tpusim::compiler
