// Attention over whole [batch, heads, length, head_dim] tensors.
#include "kernels/reference/formulas.hpp"
#include "kernels/reference/head.hpp"

namespace tpusim::reference {
namespace {

// Matrix number `index` of a tensor whose last two axes are its rows and columns.
Matrix plane(const Tensor& tensor, int64_t index) {
  const Planes planes = planes_of(tensor.type.shape);
  return read_matrix(tensor, index * planes.rows * planes.columns, planes.rows, planes.columns);
}

void add_plane(Expected& sums, int64_t index, const Matrix& matrix) {
  accumulate(sums.values, index * std::ssize(matrix.values()), matrix.values());
}

// The inputs of the forward and backward passes. Heads are numbered through the whole batch.
class Heads {
 public:
  explicit Heads(const Arguments& arguments)
      : q_(&arguments.tensor("q", {any, any, any, any})),
        k_(&arguments.tensor("k", {q_shape()[0], any, any, q_shape()[3]})),
        v_(&arguments.tensor("v", {k_shape()[0], k_shape()[1], k_shape()[2], any})),
        bias_(arguments.optional_tensor("bias", bias_shape())),
        group_(group_size(arguments, q_shape()[1], k_shape()[1])),
        scoring_(read_scoring(arguments, q_shape()[3], arguments.flag("causal"))) {
    const Tensor* q_ids = arguments.optional_tensor("q_segment_ids", {q_shape()[0], q_shape()[2]});
    const Tensor* kv_ids = arguments.optional_tensor("kv_segment_ids", {k_shape()[0], k_shape()[2]});
    arguments.require((q_ids == nullptr) == (kv_ids == nullptr), "both q_segment_ids and kv_segment_ids, or neither");
    if (q_ids != nullptr && kv_ids != nullptr) {
      q_segments_ = q_ids->integers();
      kv_segments_ = kv_ids->integers();
    }
  }

  [[nodiscard]] const Shape& q_shape() const { return q_->type.shape; }
  [[nodiscard]] const Shape& k_shape() const { return k_->type.shape; }
  [[nodiscard]] const Shape& v_shape() const { return v_->type.shape; }
  [[nodiscard]] Shape bias_shape() const { return {q_shape()[0], q_shape()[1], q_shape()[2], k_shape()[2]}; }
  [[nodiscard]] Shape out_shape() const { return {q_shape()[0], q_shape()[1], q_shape()[2], v_shape()[3]}; }
  [[nodiscard]] bool has_bias() const { return bias_ != nullptr; }
  [[nodiscard]] const Scoring& scoring() const { return scoring_; }
  [[nodiscard]] int64_t count() const { return q_shape()[0] * q_shape()[1]; }
  [[nodiscard]] int64_t kv_head(int64_t index) const { return index / group_; }

  [[nodiscard]] Head head(int64_t index) const {
    const int64_t entry = index / q_shape()[1];
    const int64_t q_len = q_shape()[2];
    const int64_t kv_len = k_shape()[2];
    Head result{.q = plane(*q_, index),
                .k = plane(*k_, kv_head(index)),
                .v = plane(*v_, kv_head(index)),
                .bias = bias_,
                .bias_start = index * q_len * kv_len};
    if (!q_segments_.empty()) {
      result.q_segments = std::span(q_segments_).subspan(entry * q_len, q_len);
      result.kv_segments = std::span(kv_segments_).subspan(entry * kv_len, kv_len);
    }
    return result;
  }

 private:
  const Tensor* q_;
  const Tensor* k_;
  const Tensor* v_;
  const Tensor* bias_;
  int64_t group_;
  Scoring scoring_;
  std::vector<int32_t> q_segments_;
  std::vector<int32_t> kv_segments_;
};

// x times one head of weights[model_dim, heads, head_dim].
Matrix project(const Matrix& x, const Tensor& weights, int64_t head) {
  const Shape& shape = weights.type.shape;
  Matrix columns(shape[0], shape[2]);
  for (int64_t row = 0; row < shape[0]; ++row) read(weights, ((row * shape[1]) + head) * shape[2], columns.row(row));
  return product(x.view(), columns.view());
}

}  // namespace

Outputs attention(const Arguments& arguments) {
  const Heads heads(arguments);
  Expected out = filled(heads.out_shape(), 0);
  for (int64_t h = 0; h < heads.count(); ++h) add_plane(out, h, attend(heads.head(h), heads.scoring()));
  return single_output(std::move(out));
}

Outputs attention_gradients(const Arguments& arguments) {
  const Heads heads(arguments);
  const Tensor& d_out = arguments.tensor("d_out", heads.out_shape());
  Outputs outputs;
  outputs["dq"] = filled(heads.q_shape(), 0);
  outputs["dk"] = filled(heads.k_shape(), 0);
  outputs["dv"] = filled(heads.v_shape(), 0);
  if (heads.has_bias()) outputs["d_bias"] = filled(heads.bias_shape(), 0);

  for (int64_t h = 0; h < heads.count(); ++h) {
    const Gradients d = differentiate(heads.head(h), heads.scoring(), plane(d_out, h));
    add_plane(outputs["dq"], h, d.q);
    add_plane(outputs["dk"], heads.kv_head(h), d.k);
    add_plane(outputs["dv"], heads.kv_head(h), d.v);
    if (heads.has_bias()) add_plane(outputs["d_bias"], h, d.bias);
  }
  return outputs;
}

Outputs projected_attention(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any, any});
  const int64_t batch = x.type.shape[0];
  const int64_t model_dim = x.type.shape[2];
  const Tensor& w_q = arguments.tensor("w_q", {model_dim, any, any});
  const int64_t q_heads = w_q.type.shape[1];
  const int64_t head_dim = w_q.type.shape[2];
  const Tensor& w_k = arguments.tensor("w_k", {model_dim, any, head_dim});
  const Tensor& w_v = arguments.tensor("w_v", w_k.type.shape);
  const int64_t group = group_size(arguments, q_heads, w_k.type.shape[1]);
  const Scoring scoring = read_scoring(arguments, head_dim, arguments.flag("causal"));

  Expected out = filled({batch, q_heads, x.type.shape[1], head_dim}, 0);
  for (int64_t b = 0; b < batch; ++b) {
    const Matrix tokens = plane(x, b);
    Head head;
    for (int64_t h = 0; h < q_heads; ++h) {
      head.q = project(tokens, w_q, h);
      if (h % group == 0) {
        head.k = project(tokens, w_k, h / group);
        head.v = project(tokens, w_v, h / group);
      }
      add_plane(out, (b * q_heads) + h, attend(head, scoring));
    }
  }
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
