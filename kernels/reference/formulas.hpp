// The references themselves. docs/kernels.md gives each one's tensors and parameters.
#pragma once

#include <limits>

#include "kernels/reference/arguments.hpp"

namespace tpusim::reference {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

inline Expected filled(const Shape& shape, double value) {
  return {shape, std::vector<double>(element_count(shape), value)};
}

// A braced list would copy the values.
inline Outputs single_output(Expected out) {
  Outputs outputs;
  outputs["out"] = std::move(out);
  return outputs;
}

// dense_attention.cpp
Outputs attention(const Arguments& arguments);
Outputs attention_gradients(const Arguments& arguments);
Outputs projected_attention(const Arguments& arguments);

// paged_attention.cpp
Outputs paged_attention(const Arguments& arguments);
Outputs multi_query_paged_attention(const Arguments& arguments);
Outputs ragged_paged_attention(const Arguments& arguments);

// products.cpp
Outputs matmul(const Arguments& arguments);
Outputs convolution_and_pooling(const Arguments& arguments);

// rows.cpp
Outputs add(const Arguments& arguments);
Outputs sum(const Arguments& arguments);
Outputs row_softmax(const Arguments& arguments);
Outputs rms_norm(const Arguments& arguments);
Outputs layer_norm(const Arguments& arguments);

}  // namespace tpusim::reference
