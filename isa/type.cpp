#include "isa/type.hpp"

#include <algorithm>
#include <bit>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim {

std::optional<DType> parse_dtype(std::string_view text) {
  const std::string lowered = lower_case(text);
  for (const DTypeInfo& row : dtype_table) {
    if (!text.empty() && std::ranges::find(row.spellings, lowered) != row.spellings.end()) return row.dtype;
  }
  return std::nullopt;
}

DType integer_type(int bits, bool is_unsigned) {
  const NumberKind kind = is_unsigned ? NumberKind::unsigned_integer : NumberKind::signed_integer;
  return std::ranges::find_if(dtype_table, [&](const DTypeInfo& row) { return row.kind == kind && row.bits == bits; })
      ->dtype;
}

void check_shape(const Shape& shape) {
  if (shape.size() > max_rank) refuse("the shape {} has more than {} dimensions", to_string(shape), max_rank);
  int64_t elements = 1;
  for (const int64_t size : shape) {
    if (size < 1 || size > max_dimension) {
      refuse("every dimension of {} must be from 1 to {}", to_string(shape), max_dimension);
    }
    if (elements > max_elements / size) refuse("the shape {} has more than 2^44 elements", to_string(shape));
    elements *= size;
  }
}

int64_t element_count(const Shape& shape) {
  int64_t elements = 1;
  for (const int64_t size : shape) elements *= size;
  return elements;
}

std::optional<Shape> broadcast_shapes(const Shape& left, const Shape& right) {
  if (left.size() < right.size()) return broadcast_shapes(right, left);
  Shape result = left;
  for (size_t i = 0; i < right.size(); ++i) {
    int64_t& size = result[left.size() - right.size() + i];
    if (size != right[i] && size != 1 && right[i] != 1) return std::nullopt;
    size = std::max(size, right[i]);
  }
  return result;
}

std::string to_string(const Shape& shape) { return "[" + join(shape) + "]"; }

std::string to_string(const Type& type) { return std::string(name(type.dtype)) + to_string(type.shape); }

Planes planes_of(const Shape& shape) {
  Planes planes;
  if (!shape.empty()) planes.columns = shape.back();
  if (shape.size() > 1) planes.rows = shape[shape.size() - 2];
  planes.count = element_count(shape) / (planes.rows * planes.columns);
  return planes;
}

int64_t vreg_count(const Type& type) {
  const Planes planes = planes_of(type.shape);
  return planes.count * cdiv(planes.rows, sublanes * packing(type.dtype)) * cdiv(planes.columns, lanes);
}

int64_t padded_bytes(const Type& type) {
  const Planes planes = planes_of(type.shape);
  const int64_t tallest = bit_size(type.dtype) < 16 ? packing(type.dtype) * sublanes : sublanes;
  const auto fitting = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(planes.rows)));
  const int64_t tile_rows = std::clamp<int64_t>(fitting, packing(type.dtype), tallest);
  return chip_bytes(type.dtype, planes.count * round_up(planes.rows, tile_rows) * round_up(planes.columns, lanes));
}

}  // namespace tpusim
