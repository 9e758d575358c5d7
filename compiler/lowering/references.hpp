// Views of memory, and the loads, stores and DMAs that use them.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// What becomes of a constant index that lies outside its axis.
enum class Bounds : uint8_t {
  refused,
  checked_when_run,  // for code that may never run
  as_in_pallas,      // the same, and a negative index does not count from the end
};

View index_view(Builder& builder, const View& view, const Values& indices, Bounds bounds = Bounds::refused);
View reshape_view(Builder& builder, const View& view, const Shape& shape);
View bitcast_view(Builder& builder, const View& view, DType dtype);

Value load(Builder& builder, const View& view);
// `mask` may be None.
void store(Builder& builder, const View& view, const Value& value, const Value& mask = {});
// Each refuses what a DMA cannot do.
void check_semaphore(const View& semaphore, std::string_view what);
void check_copy(const Program& program, const View& source, const View& destination, const View& semaphore);
void wait_copy(Builder& builder, const View& destination, const View& semaphore);

}  // namespace tpusim::compiler
