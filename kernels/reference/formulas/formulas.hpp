// The references other than attention. docs/kernels.md gives each one's tensors and parameters.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/expected.hpp"

namespace tpusim::reference {

// activations.cpp
// Changes the values in place. Their arithmetic has the relative error `roundoff`.
void activate(std::string_view activation, Expected& x, double roundoff);
Outputs activation(const Arguments& arguments);
Outputs activation_gradients(const Arguments& arguments);

// layers.cpp
Outputs rotary_embedding(const Arguments& arguments);
Outputs identity(const Arguments& arguments);
Outputs embedding(const Arguments& arguments);
Outputs embedding_gradient(const Arguments& arguments);
Outputs cache_write(const Arguments& arguments);

// products.cpp
Outputs matmul(const Arguments& arguments);
Outputs weight_gradient(const Arguments& arguments);
Outputs convolution_and_pooling(const Arguments& arguments);

// groups.cpp
// Each group's first row, and then the row after the last group. Refuses sizes that do not fit in `rows`.
std::vector<int64_t> group_starts(const Arguments& arguments, int64_t rows);
// The rows after the last group are undefined.
Outputs grouped_matmul(const Arguments& arguments);
Outputs grouped_weight_gradient(const Arguments& arguments);

// routing.cpp
Outputs top_k_routing(const Arguments& arguments);

// sums.cpp
Outputs add(const Arguments& arguments);
Outputs sum(const Arguments& arguments);
Outputs column_sum(const Arguments& arguments);
Outputs combine_experts(const Arguments& arguments);
Outputs combine_experts_gradients(const Arguments& arguments);

// norms.cpp
Outputs rms_norm(const Arguments& arguments);
Outputs layer_norm(const Arguments& arguments);
Outputs norm_gradients(const Arguments& arguments);

// softmax.cpp
Outputs row_softmax(const Arguments& arguments);
Outputs cross_entropy(const Arguments& arguments);

// optimizers.cpp
Outputs adam(const Arguments& arguments);
Outputs adafactor(const Arguments& arguments);

}  // namespace tpusim::reference
