// Gives a value another type or shape.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "exporter/kernel/rules.hpp"
#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

double wrapped(double number, DType dtype) {
  if (dtype == DType::boolean) return number != 0 ? 1 : 0;
  if (is_float(dtype)) return number;
  const auto [lowest, highest] = range_of(dtype);
  return static_cast<double>(((static_cast<int64_t>(number) - lowest) & (highest - lowest)) + lowest);
}

// "[:, None]", if `to` is `from` with more axes of size 1.
std::optional<std::string> new_axes(const Shape& from, const Shape& to) {
  std::vector<std::string> indices;
  size_t axis = 0;
  for (const int64_t size : to) {
    const bool is_kept = axis < from.size() && from[axis] == size;
    if (!is_kept && size != 1) return std::nullopt;
    indices.emplace_back(is_kept ? ":" : "None");
    axis += is_kept ? 1 : 0;
  }
  if (axis < from.size()) return std::nullopt;
  while (indices.back() == ":") indices.pop_back();
  return "[" + join(indices) + "]";
}

}  // namespace

Value typed(Writer& writer, const Value& value) {
  if (value.variable) return value;
  const std::string number =
      value.type.dtype == DType::u32 ? std::to_string(static_cast<int64_t>(value.number)) : text_of(value);
  return writer.let(value.type, fmt::format("{}({})", dtype_literal(value.type.dtype), number));
}

Value cast(Writer& writer, const Value& value, DType dtype) {
  const DType from = value.type.dtype;
  if (from == dtype) return value;
  if (!value.variable) return literal(wrapped(value.number, dtype), dtype);
  if (dtype == DType::boolean) return arithmetic(writer, Opcode::not_equal, value, literal(0, from));
  // Mosaic converts between floats only if their widths differ.
  const bool takes_two_steps = is_float(from) && is_float(dtype) && bit_size(from) == bit_size(dtype);
  const Value source = takes_two_steps ? cast(writer, value, DType::f32) : value;
  const std::string text = fmt::format("{}.astype({})", text_of(source, Binding::atom), dtype_literal(dtype));
  return writer.name_like(writer.let({dtype, value.type.shape}, text), value);
}

Value broadcast_to(Writer& writer, const Value& value, const Shape& shape) {
  if (value.type.shape == shape) return value;
  const Type type{value.type.dtype, shape};
  const std::string dtype = dtype_literal(type.dtype);
  if (value.variable) return writer.let(type, fmt::format("jnp.broadcast_to({}, {})", text_of(value), tuple_of(shape)));
  if (value.is(0) && !std::signbit(value.number))
    return writer.let(type, fmt::format("jnp.zeros({}, {})", tuple_of(shape), dtype));
  return writer.let(type, fmt::format("jnp.full({}, {}, {})", tuple_of(shape), text_of(value), dtype));
}

Value reshaped(Writer& writer, const Value& value, const Shape& shape) {
  const Type& from = value.type;
  const Type type{from.dtype, shape};
  if (from.shape == shape) return value;
  if (from.rank() == 0) return broadcast_to(writer, value, shape);
  if (shape.empty() && (from.dtype == DType::boolean || bit_size(from.dtype) < word_bits)) {
    // Only a whole word can go from a vector to the scalar core.
    const Value word = cast(writer, value, is_float(from.dtype) ? DType::f32 : DType::i32);
    return cast(writer, reshaped(writer, word, shape), from.dtype);
  }
  const std::string array = text_of(value, Binding::atom);
  if (const std::optional<std::string> axes = new_axes(from.shape, shape)) return writer.let(type, array + *axes);
  const Shape dropped(from.shape.size() - std::min(from.shape.size(), shape.size()), 0);
  if (!dropped.empty() && std::equal(shape.rbegin(), shape.rend(), from.shape.rbegin()))
    return writer.let(type, fmt::format("{}[{}]", array, join(dropped)));
  return writer.name_like(writer.let(type, fmt::format("{}.reshape({})", array, join(shape))), value);
}

Value bitcast_to(Writer& writer, const Value& value, const Type& type) {
  if (value.type.dtype == type.dtype) return value;
  const char* function =
      bit_size(value.type.dtype) == bit_size(type.dtype) ? "lax.bitcast_convert_type" : "pltpu.bitcast";
  return writer.let(type,
                    fmt::format("{}({}, {})", function, text_of(typed(writer, value)), dtype_literal(type.dtype)));
}

}  // namespace tpusim::exporter
