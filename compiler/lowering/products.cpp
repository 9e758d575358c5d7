#include "compiler/lowering/products.hpp"

#include <algorithm>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/layout.hpp"
#include "isa/values/position.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

bool is_fp8(DType dtype) { return is_float(dtype) && bit_size(dtype) == 8 && info(dtype).mantissa_bits > 0; }

// The TPU's compiler takes integer products from v5 on, although the matrix units of v7x have none.
bool multiplies_integers_as_floats(const Chip& chip) { return chip.mxu.int8_speedup == 0 && chip.generation >= 5; }

// The type in which the matrix units take one side of a product. It holds every value of `own`.
// Which types each chip takes as they are is from `is_matmul_supported` in JAX's table of TPUs.
DType multiplied_as(const Chip& chip, DType own, DType other) {
  if (!is_float(own) && !is_float(other) && !multiplies_integers_as_floats(chip)) {
    const bool as_nibbles = bit_size(own) <= 4 && bit_size(other) <= 4 && chip.mxu.int4_speedup > 0;
    return bit_size(own) == 8 || chip.mxu.int8_speedup == 0 ? own : integer_type(as_nibbles ? 4 : 8, is_unsigned(own));
  }
  if (own == DType::bf16 || bit_size(own) > 8) return own == DType::bf16 ? own : DType::f32;
  // The chips that run fp8 no faster than bf16 take its other two formats, but not e4m3.
  if (is_fp8(own)) return own == DType::fp8_e4m3 && chip.mxu.fp8_speedup == 1 ? DType::bf16 : own;
  const bool as_fp8 = chip.mxu.fp8_speedup > 1 && bit_size(own) <= 4 && (is_fp8(other) || bit_size(other) <= 4);
  return as_fp8 ? DType::fp8_e4m3 : DType::bf16;
}

int64_t passes_for(std::string_view precision) {
  if (precision == "default") return 1;
  if (precision == "high") return 3;
  if (precision != "highest") refuse(R"(the precision is "{}"; give "default", "high" or "highest")", precision);
  return 6;
}

Shape batch_of(const TileValue& tile) { return {tile.type.shape.begin(), tile.type.shape.end() - 2}; }

void check_factors(const Type& a, const Type& b) {
  if (a.rank() < 2 || b.rank() < 2 || a.shape.back() != b.shape.end()[-2]) {
    refuse("a product needs matrices [m, k] and [k, n], but has {} and {}", to_string(a), to_string(b));
  }
  const bool has_mask = a.dtype == DType::boolean || b.dtype == DType::boolean;
  const bool has_float = is_float(a.dtype) || is_float(b.dtype);
  if (has_mask || (!has_float && std::max(bit_size(a.dtype), bit_size(b.dtype)) > 8)) {
    refuse("a product needs floats on one side, or integers of up to 8 bits on both, but has {} and {}; convert one",
           to_string(a), to_string(b));
  }
}

// The matrix at one position of the batch that the tile is broadcast to.
TileValue matrix_at(Builder& builder, const TileValue& tile, const Shape& position) {
  const Shape batch = batch_of(tile);
  Values indices;
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    indices.emplace_back(batch[axis] == 1 ? 0 : position[position.size() - batch.size() + axis]);
  }
  return index_tile(builder, tile, indices);
}

}  // namespace

TileValue product(Builder& builder, const Chip& chip, const TileValue& left, const TileValue& right,
                  std::string_view precision) {
  check_factors(left.type, right.type);
  const std::optional<Shape> batch = broadcast_shapes(batch_of(left), batch_of(right));
  if (!batch) refuse("the batches of {} and {} do not broadcast", to_string(left.type), to_string(right.type));
  Shape shape = *batch;
  shape.insert(shape.end(), {left.type.shape.end()[-2], right.type.shape.back()});
  check_shape(shape);

  TileValue weights = right;
  if (right.transpose_of) weights = {*right.transpose_of, builder.stage().type_of(*right.transpose_of)};
  weights = convert(builder, weights, multiplied_as(chip, right.type.dtype, left.type.dtype)).tile("");
  const TileValue rows = convert(builder, left, multiplied_as(chip, left.type.dtype, right.type.dtype)).tile("");

  const int64_t passes = passes_for(precision);
  const bool has_f32 = rows.type.dtype == DType::f32 || weights.type.dtype == DType::f32;
  const bool of_floats = is_float(left.type.dtype) || is_float(right.type.dtype);
  const auto multiply = [&](const TileValue& a, const TileValue& b) {
    const Type type{is_float(a.type.dtype) ? DType::f32 : DType::i32, {a.type.shape[0], shape.back()}};
    const Opcode opcode = right.transpose_of ? Opcode::matmul_nt : Opcode::matmul;
    const TileRegister stationary = materialize(builder, b);
    const TileRegister sums = builder.tile(opcode, type, {materialize(builder, a), stationary, has_f32 ? passes : 1});
    return TileValue(convert(builder, TileValue{sums, type}, of_floats ? DType::f32 : DType::i32).tile(""));
  };
  if (batch->empty()) return multiply(rows, weights);

  // A batch that shares its weights is one tall matrix.
  if (element_count(batch_of(weights)) == 1) {
    const TileValue shared = matrix_at(builder, weights, *batch);
    return reshape(builder, multiply(reshape(builder, rows, {-1, rows.type.shape.back()}), shared), shape);
  }
  Values results;
  for (int64_t number = 0; number < element_count(*batch); ++number) {
    const TileValue a = matrix_at(builder, rows, unravel(number, *batch));
    const TileValue result = multiply(a, matrix_at(builder, weights, unravel(number, *batch)));
    results.emplace_back(index_tile(builder, result, {None()}));
  }
  return reshape(builder, concatenate(builder, results, 0), shape);
}

}  // namespace tpusim::compiler
