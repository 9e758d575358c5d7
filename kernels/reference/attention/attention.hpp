// The attention references. docs/kernels.md gives each one's tensors and parameters.
#pragma once

#include "kernels/reference/attention/head.hpp"
#include "kernels/reference/expected.hpp"

namespace tpusim::reference {

// Says how a job's tensors hold its heads. The arguments must outlive the result.
using Layout = Heads (*)(const Arguments& arguments);

// dense.cpp
Heads dense_heads(const Arguments& arguments);
Heads projected_heads(const Arguments& arguments);

// paged.cpp
Heads decode_heads(const Arguments& arguments);
Heads multi_query_heads(const Arguments& arguments);
Heads ragged_heads(const Arguments& arguments);
Heads latent_heads(const Arguments& arguments);

// forward.cpp
// The relative error of every step of attention, which rounds its weights for a product whatever its inputs' type.
double attention_roundoff(const Arguments& arguments, std::string_view output);
// A row of the output that belongs to no head is undefined.
Outputs attend(const Arguments& arguments, const Heads& heads);

// gradients.cpp
// An undefined row passes no gradient on.
Outputs attention_gradients(const Arguments& arguments);
Outputs gradients_from_probabilities(const Arguments& arguments);

}  // namespace tpusim::reference
