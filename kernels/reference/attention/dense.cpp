// The heads of whole [batch, heads, length, head_dim] tensors.
#include <cmath>
#include <numeric>

#include "kernels/reference/attention/attention.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

// Matrix number `index` of a tensor whose last two axes are its rows and columns.
Matrix plane(const Tensor& tensor, int64_t index) {
  const Planes planes = planes_of(tensor.type.shape);
  return read_matrix(tensor, index * planes.rows * planes.columns, planes.rows, planes.columns);
}

std::vector<int64_t> rows_of_plane(int64_t index, int64_t length) {
  std::vector<int64_t> rows(length);
  std::iota(rows.begin(), rows.end(), index * length);
  return rows;
}

// Computes x times one head of weights[model_dim, heads, head_dim], and the size of each element's terms.
void project(const Matrix& x, const Tensor& weights, int64_t head, Matrix& values, Matrix& terms) {
  const Shape& shape = weights.type.shape;
  Matrix columns(shape[0], shape[2]);
  for (int64_t row = 0; row < shape[0]; ++row) read(weights, ((row * shape[1]) + head) * shape[2], columns.row(row));
  Rounded projection = rounded_product(x.view(), columns.view(), 1);
  values = std::move(projection.values);
  terms = std::move(projection.variances);
  accumulate(terms.values(), 0, squares(values.view()).values());
  for (double& size : terms.values()) size = std::sqrt(size);
}

}  // namespace

Heads dense_heads(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any, any});
  const int64_t batch = q.type.shape[0];
  const int64_t q_heads = q.type.shape[1];
  const int64_t q_len = q.type.shape[2];
  const Tensor& k = arguments.tensor("k", {batch, any, any, q.type.shape[3]});
  const int64_t kv_len = k.type.shape[2];
  const Tensor& v = arguments.tensor("v", {batch, k.type.shape[1], kv_len, any});
  const Tensor* bias = arguments.optional_tensor("bias", {batch, q_heads, q_len, kv_len});
  const int64_t group = group_size(arguments, q_heads, k.type.shape[1]);
  const Tensor* q_ids = arguments.optional_tensor("q_segment_ids", {batch, q_len});
  const Tensor* kv_ids = arguments.optional_tensor("kv_segment_ids", {batch, kv_len});
  arguments.require((q_ids == nullptr) == (kv_ids == nullptr), "both q_segment_ids and kv_segment_ids, or neither");

  const auto for_each = [=, &arguments, &q, &k, &v](const std::function<void(const Head&)>& visit) {
    const std::vector<int32_t> q_segments = q_ids == nullptr ? std::vector<int32_t>() : q_ids->integers();
    const std::vector<int32_t> kv_segments = kv_ids == nullptr ? std::vector<int32_t>() : kv_ids->integers();
    const auto visit_group = [&](int64_t kv_index) {
      const int64_t first = kv_index * group;
      if (!arguments.needs_rows(first * q_len, group * q_len)) return;
      Head head{.k = plane(k, kv_index), .v = plane(v, kv_index), .bias = bias};
      if (!q_segments.empty()) {
        head.q_segments = std::span(q_segments).subspan(first / q_heads * q_len, q_len);
        head.kv_segments = std::span(kv_segments).subspan(first / q_heads * kv_len, kv_len);
      }
      for (head.number = first; head.number < first + group; ++head.number) {
        if (!arguments.needs_rows(head.number * q_len, q_len)) continue;
        head.q = plane(q, head.number);
        head.rows = rows_of_plane(head.number, q_len);
        visit(head);
      }
    };
    in_parallel(batch * q_heads / group, visit_group, head_bytes(q_len + kv_len, q.type.shape[3]));
  };
  return {read_scoring(arguments, q.type.shape[3], arguments.flag("causal")),
          {batch, q_heads, q_len, v.type.shape[3]},
          for_each};
}

Heads projected_heads(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any, any});
  const int64_t batch = x.type.shape[0];
  const int64_t length = x.type.shape[1];
  const Tensor& w_q = arguments.tensor("w_q", {x.type.shape[2], any, any});
  const int64_t q_heads = w_q.type.shape[1];
  const int64_t head_dim = w_q.type.shape[2];
  const Tensor& w_k = arguments.tensor("w_k", {x.type.shape[2], any, head_dim});
  const Tensor& w_v = arguments.tensor("w_v", w_k.type.shape);
  const int64_t group = group_size(arguments, q_heads, w_k.type.shape[1]);

  const auto for_each = [=, &arguments, &x, &w_q, &w_k, &w_v](const std::function<void(const Head&)>& visit) {
    const auto visit_group = [&](int64_t kv_index) {
      const int64_t first = kv_index * group;
      if (!arguments.needs_rows(first * length, group * length)) return;
      const Matrix tokens = plane(x, first / q_heads);
      Head head;
      project(tokens, w_k, first % q_heads / group, head.k, head.k_terms);
      project(tokens, w_v, first % q_heads / group, head.v, head.v_terms);
      for (head.number = first; head.number < first + group; ++head.number) {
        project(tokens, w_q, head.number % q_heads, head.q, head.q_terms);
        head.rows = rows_of_plane(head.number, length);
        visit(head);
      }
    };
    in_parallel(batch * q_heads / group, visit_group, head_bytes(length, x.type.shape[2] + (2 * head_dim)));
  };
  return {read_scoring(arguments, head_dim, arguments.flag("causal")), {batch, q_heads, length, head_dim}, for_each};
}

}  // namespace tpusim::reference
