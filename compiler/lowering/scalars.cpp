#include "compiler/lowering/scalars.hpp"

namespace tpusim::compiler {

bool is_single_element(const Value& value) {
  return value.is<TileValue>() && element_count(value.tile("").type.shape) == 1;
}

Value as_scalar(Builder& builder, const Value& value) {
  if (!is_single_element(value) || is_float(value.tile("").type.dtype)) return value;
  const ScalarRegister result = builder.new_scalar();
  builder.emit(Opcode::s_read, {result, value.tile("").id});
  return Scalar{result, value.tile("").type.dtype == DType::boolean};
}

}  // namespace tpusim::compiler
