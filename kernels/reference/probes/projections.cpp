// Where the kernel projects its own queries, they can only be aimed through the tokens and the weights.
//
// Every second head's queries are made like its keys, so that a token attends to itself and to tokens like it. Some
// tokens are then made a larger copy of the one next to them, or a window away, which that one must not see.
#include <cmath>

#include "kernels/reference/probes/probes.hpp"

namespace tpusim::reference {

void probe_projections(Probe& probe) {
  const Arguments& arguments = probe.arguments();
  const Heads heads = projected_heads(arguments);
  const int64_t q_heads = heads.out_shape[1];
  const int64_t length = heads.out_shape[2];
  const int64_t head_dim = heads.out_shape[3];
  const Tensor& x = arguments.tensor("x", {any, any, any});
  const Tensor& w_k = arguments.tensor("w_k", {any, any, any});
  const int64_t model_dim = x.type.shape[2];
  if (!probe.may_change("x") || !probe.may_change("w_q") || !probe.may_change("w_k") || heads.scoring.scale == 0)
    return;

  // A kernel may draw its weights at any scale. Here each projection comes out with a deviation of 1.
  for (const char* name : {"w_q", "w_k", "w_v"}) {
    double total = 0;
    double count = 0;
    probe.change_rows_in_order(name, [&](int64_t /*index*/, std::span<double> row) {
      for (const double value : row) total += square(value);
      count += static_cast<double>(row.size());
    });
    probe.change_rows(name, [&](int64_t /*index*/, std::span<double> row) {
      for (double& value : row) value /= total > 0 ? std::sqrt(total / count * static_cast<double>(model_dim)) : 1;
    });
  }
  constexpr double own_logit = 8;
  const double root = std::sqrt(static_cast<double>(head_dim));
  probe.change_rows("w_q", [&](int64_t index, std::span<double> row) {
    const double likeness = index % q_heads % 2 == 0 ? own_logit / root : 0;
    const Matrix like = read_matrix(w_k, index / (q_heads / w_k.type.shape[1]) * head_dim, 1, head_dim);
    for (int64_t i = 0; i < head_dim; ++i)
      row[i] = (row[i] + (likeness * like.row(0)[i])) / (heads.scoring.scale * root);
  });

  constexpr int64_t kinds = 7;
  probe.change_rows_in_order("x", [&](int64_t index, std::span<double> token) {
    const int64_t position = index % length;
    const int64_t distance = position % kinds == 1 ? 1 : -heads.scoring.window.value_or(length);
    const bool is_copy = position % kinds == 1 || (position % kinds == 3 && position - distance < length);
    if (is_copy) read(x, (index - distance) * model_dim, token);
    // Four times the token gives 16 times its own logit, which overflows.
    const double factor = is_copy ? 1.5 : (position % (kinds * kinds) == 5 ? 4 : 1);
    for (double& value : token) value *= factor;
  });
}

}  // namespace tpusim::reference
