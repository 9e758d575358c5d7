// The library kernel, with its shape and parameters, for each piece of work in a step.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/shard.hpp"

namespace tpusim::transformer {

struct KernelCall {
  std::string kernel;
  Settings shape;
  Settings params;
  std::vector<std::string> stages;  // those that count; all if empty
  bool has_bias = false;
  int64_t launches = 1;
};

KernelCall on_matrix(const std::string& kernel, int64_t rows, int64_t cols, Settings params = {});

KernelCall product(const Projection& projection, int64_t rows);
KernelCall input_gradient(const Projection& projection, int64_t rows);
KernelCall weight_gradient(const Projection& projection, int64_t rows);

// Flash attention writes its row statistics only if the backward pass will read them.
KernelCall attention(const ModelJob& job, const Shard& shard, bool keeps_statistics);
KernelCall attention_gradients(const ModelJob& job, const Shard& shard);
KernelCall cache_write(const ModelJob& job, const Shard& shard);

}  // namespace tpusim::transformer
