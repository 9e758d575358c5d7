// Views of memory, and the loads, stores and DMAs that use them.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

View index_view(Builder& builder, const View& view, const Values& indices);
View reshape_view(Builder& builder, const View& view, const Shape& shape);
View bitcast_view(Builder& builder, const View& view, DType dtype);

Value load(Builder& builder, const View& view);
// `mask` may be None.
void store(Builder& builder, const View& view, const Value& value, const Value& mask = {});
void start_copy(Builder& builder, const View& source, const View& destination, const View& semaphore);
void wait_copy(Builder& builder, const View& destination, const View& semaphore);

}  // namespace tpusim::compiler
