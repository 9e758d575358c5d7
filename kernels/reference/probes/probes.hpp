// The probes. Each gives its rows several kinds of content in turn, so that one run tries them all. The number of kinds
// is odd, so that every place in a block meets every kind.
#pragma once

#include "kernels/reference/attention/attention.hpp"
#include "kernels/reference/probes/probe.hpp"

namespace tpusim::reference {

// An exponential of this overflows f32, and one of its negative gives 0.
constexpr double extreme_logit = 110;
// Real logits that are this low lose against padding, whose logit is 0.
constexpr double low_logit = -20;
// One logit that is this high outweighs a million ordinary ones.
constexpr double peak_logit = 14;

// queries.cpp
void probe_attention(Probe& probe, Layout layout);

// projections.cpp
void probe_projections(Probe& probe);

// rows.cpp
void probe_activation(Probe& probe);
void probe_logits(Probe& probe);
void probe_router(Probe& probe);
void probe_probabilities(Probe& probe);
void probe_norm(Probe& probe);

// terms.cpp
void probe_product(Probe& probe);
void probe_grouped_product(Probe& probe);
void probe_column_sums(Probe& probe);
void probe_group_sums(Probe& probe);
void probe_total(Probe& probe);
void probe_convolution(Probe& probe);

// gradients.cpp
void probe_adam(Probe& probe);
void probe_adafactor(Probe& probe);

}  // namespace tpusim::reference
