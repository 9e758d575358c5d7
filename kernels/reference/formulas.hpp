// The references themselves. docs/kernels.md gives each one's tensors and parameters.
#pragma once

#include <limits>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

inline Expected filled(Shape shape, double value) {
  std::vector<double> values(element_count(shape), value);
  return {std::move(shape), std::move(values)};
}

inline Expected widened(const Tensor& tensor) {
  Expected result = filled(tensor.type.shape, 0);
  read(tensor, 0, result.values);
  return result;
}

// Along the last axis; `index` counts through all the others.
inline std::span<double> row_of(Expected& tensor, int64_t index) {
  return std::span(tensor.values).subspan(index * tensor.shape.back(), tensor.shape.back());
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

// layers.cpp
Outputs activation(const Arguments& arguments);
Outputs activation_gradients(const Arguments& arguments);
Outputs norm_gradients(const Arguments& arguments);
Outputs rotary_embedding(const Arguments& arguments);
Outputs embedding(const Arguments& arguments);
Outputs embedding_gradient(const Arguments& arguments);
Outputs cross_entropy(const Arguments& arguments);
Outputs cache_write(const Arguments& arguments);

// paged_attention.cpp
Outputs paged_attention(const Arguments& arguments);
Outputs multi_query_paged_attention(const Arguments& arguments);
Outputs ragged_paged_attention(const Arguments& arguments);

// products.cpp
void activate(std::string_view activation, std::span<double> values);
Outputs matmul(const Arguments& arguments);
Outputs convolution_and_pooling(const Arguments& arguments);

// rows.cpp
Outputs add(const Arguments& arguments);
Outputs sum(const Arguments& arguments);
Outputs row_softmax(const Arguments& arguments);
Outputs rms_norm(const Arguments& arguments);
Outputs layer_norm(const Arguments& arguments);

// training.cpp
Outputs column_sum(const Arguments& arguments);
Outputs weight_gradient(const Arguments& arguments);
Outputs gradients_from_probabilities(const Arguments& arguments);
Outputs adam(const Arguments& arguments);
Outputs adafactor(const Arguments& arguments);

}  // namespace tpusim::reference
