// The library kernel, with its shape and parameters, for each piece of work in a step.
#pragma once

#include <cstdint>
#include <string>

#include "studies/transformer/shard.hpp"
#include "studies/transformer/step/block.hpp"
#include "studies/transformer/step/expert_load.hpp"

namespace tpusim::transformer {

// For a kernel that treats each of its `rows` alone. Like every call here, a long one is cut into equal launches.
KernelCall by_rows(KernelCall call);
KernelCall on_matrix(const std::string& kernel, int64_t rows, int64_t cols, Settings params = {});
// Fetches `rows` rows of a table, in any order.
KernelCall row_lookup(int64_t rows, int64_t cols, int64_t table_rows);
// Its gradient.
KernelCall row_scatter(int64_t rows, int64_t cols, int64_t table_rows);

// A projection's three products.
struct Products {
  KernelCall forward, input_gradient, weight_gradient;
};

// `activations` is their type where the weights are quantized.
Products products(const Projection& projection, int64_t rows, DType activations);
Products grouped_products(const Projection& projection, const ExpertLoad& load, DType activations);

KernelCall routing(const Experts& experts, int64_t tokens);

// A kernel writes its row statistics only if the backward pass will read them.
KernelCall attention(const ModelJob& job, const Shard& shard, const LayerKind& kind, bool keeps_statistics);
KernelCall attention_gradients(const ModelJob& job, const Shard& shard, const LayerKind& kind);
KernelCall cache_write(const ModelJob& job, const Shard& shard, const LayerKind& kind);

}  // namespace tpusim::transformer
