// Attention for one head, and its gradients. Every attention reference gathers its heads into this form.
#pragma once

#include <optional>
#include <span>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {

struct Scoring {
  double scale = 1;
  std::optional<double> soft_cap;
  std::optional<int64_t> window;
  bool causal = false;
};

Scoring read_scoring(const Arguments& arguments, int64_t head_dim, bool causal);
// How many query heads share a KV head.
int64_t group_size(const Arguments& arguments, int64_t q_heads, int64_t kv_heads);

struct Head {
  Matrix q;
  Matrix k;
  Matrix v;
  // Row r of q sits at the key position first_position + r / rows_per_position.
  int64_t first_position = 0;
  int64_t rows_per_position = 1;
  // This head's [queries, keys] matrix starts at the flat index bias_start.
  const Tensor* bias = nullptr;
  int64_t bias_start = 0;
  std::span<const int32_t> q_segments;
  std::span<const int32_t> kv_segments;
};

// A row that sees no key is the mean of V. Under a causal mask or a window it is undefined instead, since a kernel's
// answer then depends on which blocks it skips.
Matrix attend(const Head& head, const Scoring& scoring);

struct Gradients {
  Matrix q;
  Matrix k;
  Matrix v;
  Matrix bias;  // empty without one
};

// An undefined row passes no gradient on.
Gradients differentiate(const Head& head, const Scoring& scoring, const Matrix& d_out);

}  // namespace tpusim::reference
