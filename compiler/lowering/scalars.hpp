// Brings a value from the vector side to the scalar core, where it can steer the kernel.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

bool is_single_element(const Value& value);

// A tile of one integer or truth value becomes a scalar. Any other value is returned as it is.
Value as_scalar(Builder& builder, const Value& value);

}  // namespace tpusim::compiler
