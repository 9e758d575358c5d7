// Attention for one head. Every attention reference gathers its heads into this form.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/matrix.hpp"
#include "kernels/reference/product.hpp"

namespace tpusim::reference {

struct Scoring {
  double scale = 1;
  std::optional<double> soft_cap;
  std::optional<int64_t> window;
  bool causal = false;
  // Not 0 only when a mistake is tried.
  int64_t first_shift = 0;
  int64_t last_shift = 0;
};

Scoring read_scoring(const Arguments& arguments, int64_t head_dim, bool causal);
// How many query heads share a KV head.
int64_t group_size(const Arguments& arguments, int64_t q_heads, int64_t kv_heads);

// The inputs that it was gathered from must outlive it.
struct Head {
  int64_t number = 0;  // among all the heads, from 0
  Matrix q;
  Matrix k;
  Matrix v;
  // Which row of the whole q, and of the whole output, each row of q is.
  std::vector<int64_t> rows;
  // Row r of q sits at the key position first_position + r / rows_per_position.
  int64_t first_position = 0;
  int64_t rows_per_position = 1;
  const Tensor* bias = nullptr;  // its rows are numbered like those of the whole q
  std::span<const int32_t> q_segments;
  std::span<const int32_t> kv_segments;
  // What lies in memory after the last key, as one row, if anything does.
  Matrix stale_key;
  // Where the kernel computes q, k and v itself: the size of the terms of each element. Else these are empty.
  Matrix q_terms;
  Matrix k_terms;
  Matrix v_terms;

  [[nodiscard]] int64_t position_of(int64_t row) const { return first_position + (row / rows_per_position); }
};

// About how much memory it takes to work on a head, with `length` queries and keys together.
constexpr int64_t head_bytes(int64_t length, int64_t head_dim) {
  return 4 * length * head_dim * int64_t{sizeof(double)};
}

// All the heads of a job, each gathered when its turn comes. Several threads may visit them at once, but those that
// share their keys are visited in order, by one.
struct Heads {
  Scoring scoring;
  Shape out_shape;
  std::function<void(const std::function<void(const Head&)>& visit)> for_each;
};

struct Keys {
  int64_t first = 0;
  int64_t count = 0;
};

// The keys that the position of some row from `first_row` to `last_row` allows.
Keys keys_in_reach(const Head& head, const Scoring& scoring, int64_t first_row, int64_t last_row);

// The softmax of a band of rows, over the keys in its reach.
struct Band {
  Keys keys;
  Rounded weights;
  Matrix cap_slopes;  // the soft cap's derivative at each logit, if there is one
  std::vector<int64_t> undefined_rows;
  std::vector<double> log_sums;  // of each row's exponentials; 0 if it sees no key
};

// Computes one head's weights. The head and the scoring must outlive it.
//
// A row that sees no key weighs all keys alike. Under a causal mask or a window it is undefined instead, since a
// kernel's answer then depends on which blocks it skips.
class Weigher {
 public:
  // The operands of the products, the logits and the weights may each be rounded by `roundoff`.
  Weigher(const Head& head, const Scoring& scoring, double roundoff);

  [[nodiscard]] Band band(int64_t first_row, int64_t rows) const;

 private:
  struct Row {
    int64_t index;
    int64_t first_key;
    std::span<double> logits;
    std::span<double> errors;
    std::span<double> cap_slopes;
  };

  void score(const Row& row) const;
  [[nodiscard]] bool hide_other_segments(const Row& row) const;

  const Head& head_;
  const Scoring& scoring_;
  double roundoff_;
  Multiplier k_transposed_;
  std::vector<double> q_norms_;
  std::vector<double> k_norms_;
};

}  // namespace tpusim::reference
