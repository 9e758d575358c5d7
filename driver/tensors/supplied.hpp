// The tensors that a job supplies, wherever their values come from.
#pragma once

#include <string>

#include "compiler/compile.hpp"
#include "driver/tensors/tensor_source.hpp"

namespace tpusim::driver {

// What the compiler may know of an input. A file's type comes from its header. Its values are read only if they are
// integers of 32 bits or more, or if `is_table` says that the kernel looks at them.
compiler::SuppliedInput describe_input(const std::string& name, const TensorSource& source, bool is_table);

// Refuses a source that is not of the tensor's shape. A file's values are not read.
void check_source(const TensorSource& source, const HbmTensor& tensor);
// Reads or generates the values, in the tensor's shape and converted to `dtype`.
Tensor load_tensor(const TensorSource& source, const HbmTensor& tensor, DType dtype, uint64_t seed);

}  // namespace tpusim::driver
