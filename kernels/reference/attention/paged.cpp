// The heads of a paged cache. Each sequence's keys and values are gathered first, so unused slots are never read.
#include <algorithm>

#include "kernels/reference/attention/attention.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

// The stored int8 value that a token's scale stands for.
constexpr double int8_range = 127.5;

class PageTable {
 public:
  PageTable(const Arguments& arguments, std::string_view lengths_name, int64_t sequences, int64_t pages,
            int64_t page_size)
      : arguments_(&arguments),
        lengths_name_(lengths_name),
        lengths_(arguments.tensor(lengths_name, {sequences}).integers()),
        indices_(arguments.tensor("page_indices", {sequences, any}).integers()),
        pages_(pages),
        page_size_(page_size) {}

  // The most tokens that a sequence can have.
  [[nodiscard]] int64_t capacity() const { return std::ssize(indices_) / std::ssize(lengths_) * page_size_; }

  // Where each token of a sequence lies, counted in tokens from the first page.
  [[nodiscard]] std::vector<int64_t> slots(int64_t sequence) const {
    const int64_t width = std::ssize(indices_) / std::ssize(lengths_);
    std::vector<int64_t> result(arguments_->entry(lengths_name_, lengths_, sequence, 0, width * page_size_));
    for (int64_t token = 0; token < std::ssize(result); ++token) {
      const int64_t index = (sequence * width) + (token / page_size_);
      const int64_t page = arguments_->entry("page_indices", indices_, index, 0, pages_ - 1);
      result[token] = (page * page_size_) + (token % page_size_);
    }
    return result;
  }

  // The slot that a sequence's next token would take, if its table names one.
  [[nodiscard]] std::vector<int64_t> next_slot(int64_t sequence) const {
    const int64_t width = std::ssize(indices_) / std::ssize(lengths_);
    const int64_t token = lengths_[sequence];
    const int64_t page = token < width * page_size_ ? indices_[(sequence * width) + (token / page_size_)] : -1;
    if (page < 0 || page >= pages_) return {};
    return {(page * page_size_) + (token % page_size_)};
  }

 private:
  const Arguments* arguments_;
  std::string_view lengths_name_;
  std::vector<int32_t> lengths_;
  std::vector<int32_t> indices_;
  int64_t pages_;
  int64_t page_size_;
};

// The rows `first + slot * step` of a tensor, whose last axis is its columns, each times `scale`.
Matrix gather(const Tensor& tensor, const std::vector<int64_t>& slots, int64_t first, int64_t step, double scale) {
  Matrix rows(std::ssize(slots), tensor.type.shape.back());
  for (int64_t r = 0; r < rows.rows(); ++r) read(tensor, (first + (slots[r] * step)) * rows.columns(), rows.row(r));
  for (double& value : rows.values()) value *= scale;
  return rows;
}

// One head of pages[kv_heads, num_pages, page_size, head_dim], with a scale for each token if it is quantized.
Matrix gather_head(const Tensor& pages, const Tensor* scales, const std::vector<int64_t>& slots, int64_t head) {
  const int64_t first = head * pages.type.shape[1] * pages.type.shape[2];
  Matrix rows = gather(pages, slots, first, 1, 1);
  if (scales == nullptr) return rows;
  const Matrix factors = gather(*scales, slots, first, 1, pages.type.dtype == DType::i8 ? 1 / int8_range : 1);
  for (int64_t r = 0; r < rows.rows(); ++r) {
    for (double& value : rows.row(r)) value *= factors.row(r)[0];
  }
  return rows;
}

// Tokens of a q whose last two axes are [q_heads, head_dim]. They are the last ones of their sequence.
struct Queries {
  const Tensor* q;
  int64_t group;
  int64_t first_token;
  int64_t tokens;
};

// Adds the queries of the heads that share `kv_head` to its keys and values.
Head with_queries(Head head, const Queries& queries, int64_t kv_head) {
  const Planes planes = planes_of(queries.q->type.shape);
  for (int64_t row = 0; row < queries.tokens * queries.group; ++row) {
    const int64_t token = queries.first_token + (row / queries.group);
    head.rows.push_back((token * planes.rows) + (kv_head * queries.group) + (row % queries.group));
  }
  head.q = gather(*queries.q, head.rows, 0, 1, 1);
  head.first_position = head.k.rows() - queries.tokens;
  head.rows_per_position = queries.group;
  return head;
}

// K and V in pages of their own. `counts` says how many of a sequence's queries are real; without it there is one.
Heads split_cache_heads(const Arguments& arguments, const Tensor& q, const Tensor* counts) {
  const int64_t batch = q.type.shape[0];
  const Planes planes = planes_of(q.type.shape);
  const int64_t q_len = planes.count / batch;
  const Tensor& k = arguments.tensor("k_pages", {any, any, any, planes.columns});
  const Shape& cache = k.type.shape;
  const Tensor& v = arguments.tensor("v_pages", cache);
  const Tensor* k_scales = arguments.optional_tensor("k_scales", {cache[0], cache[1], cache[2], 1});
  const Tensor* v_scales = arguments.optional_tensor("v_scales", {cache[0], cache[1], cache[2], 1});
  const PageTable table(arguments, "lengths", batch, cache[1], cache[2]);
  const int64_t group = group_size(arguments, planes.rows, cache[0]);
  const std::vector<int32_t> real = counts == nullptr ? std::vector<int32_t>() : counts->integers();

  const auto for_each = [=, &arguments, &q, &k, &v](const std::function<void(const Head&)>& visit) {
    const int64_t kv_heads = k.type.shape[0];
    for (int64_t b = 0; b < batch; ++b) {
      if (!arguments.needs_rows(b * q_len * planes.rows, q_len * planes.rows)) continue;
      const std::vector<int64_t> slots = table.slots(b);
      const int64_t most = std::min<int64_t>(q_len, std::ssize(slots));
      const int64_t tokens = counts == nullptr ? most : arguments.entry("effective_q_lens", real, b, 0, most);
      const auto visit_head = [&](int64_t h) {
        Head head{.number = (b * kv_heads) + h,
                  .k = gather_head(k, k_scales, slots, h),
                  .v = gather_head(v, v_scales, slots, h),
                  .stale_key = gather_head(k, k_scales, table.next_slot(b), h)};
        visit(with_queries(std::move(head), {&q, group, b * q_len, slots.empty() ? q_len : tokens}, h));
      };
      in_parallel(kv_heads, visit_head, head_bytes(std::ssize(slots) + (tokens * group), planes.columns));
    }
  };
  return {read_scoring(arguments, planes.columns, true), q.type.shape, for_each};
}

}  // namespace

Heads decode_heads(const Arguments& arguments) {
  return split_cache_heads(arguments, arguments.tensor("q", {any, any, any}), nullptr);
}

Heads multi_query_heads(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any, any});
  return split_cache_heads(arguments, q, &arguments.tensor("effective_q_lens", {q.type.shape[0]}));
}

Heads ragged_heads(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any});
  const int64_t q_heads = q.type.shape[1];
  const Tensor& pages = arguments.tensor("kv_pages", {any, any, any, q.type.shape[2]});
  const int64_t interleaved = pages.type.shape[2];
  arguments.require(interleaved % 2 == 0, "a K and a V in kv_pages for each head");
  const int64_t group = group_size(arguments, q_heads, interleaved / 2);
  const int64_t max_seqs = arguments.tensor("kv_lens", {any}).size();
  const PageTable table(arguments, "kv_lens", max_seqs, pages.type.shape[0], pages.type.shape[1]);
  const std::vector<int32_t> starts = arguments.tensor("cu_q_lens", {max_seqs + 1}).integers();
  const int64_t sequences = arguments.entry("num_seqs", arguments.tensor("num_seqs", {1}).integers(), 0, 0, max_seqs);
  const double k_scale = arguments.number("k_scale").value_or(1);
  const double v_scale = arguments.number("v_scale").value_or(1);

  const auto for_each = [=, &arguments, &q, &pages](const std::function<void(const Head&)>& visit) {
    int64_t end = arguments.entry("cu_q_lens", starts, 0, 0, 0);
    for (int64_t s = 0; s < sequences; ++s) {
      const std::vector<int64_t> slots = table.slots(s);
      const int64_t start = end;
      end = arguments.entry("cu_q_lens", starts, s + 1, start, std::min(q.type.shape[0], start + std::ssize(slots)));
      if (!arguments.needs_rows(start * q_heads, (end - start) * q_heads)) continue;
      const auto visit_head = [&](int64_t h) {
        Head head{.number = (s * interleaved / 2) + h,
                  .k = gather(pages, slots, 2 * h, interleaved, k_scale),
                  .v = gather(pages, slots, (2 * h) + 1, interleaved, v_scale),
                  .stale_key = gather(pages, table.next_slot(s), 2 * h, interleaved, k_scale)};
        visit(with_queries(std::move(head), {&q, group, start, end - start}, h));
      };
      in_parallel(interleaved / 2, visit_head,
                  head_bytes(std::ssize(slots) + ((end - start) * group), q.type.shape[2]));
    }
  };
  return {read_scoring(arguments, q.type.shape[2], true), q.type.shape, for_each};
}

Heads latent_heads(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any});
  const int64_t batch = q.type.shape[0];
  const int64_t q_heads = q.type.shape[1];
  const int64_t width = q.type.shape[2];
  const Tensor& pages = arguments.tensor("latent_pages", {any, any, width});
  const int64_t latent_dim = width - arguments.whole_number("rope_dim", 0).value_or(64);
  arguments.require(latent_dim > 0, "a rope_dim that is less than q's last dimension");
  const PageTable table(arguments, "lengths", batch, pages.type.shape[0], pages.type.shape[1]);
  const double scale = arguments.number("kv_scale").value_or(1);

  const auto for_each = [=, &arguments, &q, &pages](const std::function<void(const Head&)>& visit) {
    const auto visit_sequence = [&](int64_t b) {
      if (!arguments.needs_rows(b * q_heads, q_heads)) return;
      Head head{.number = b,
                .k = gather(pages, table.slots(b), 0, 1, scale),
                .stale_key = gather(pages, table.next_slot(b), 0, 1, scale)};
      // A token's value is the start of its key.
      head.v = Matrix(head.k.rows(), latent_dim);
      for (int64_t token = 0; token < head.k.rows(); ++token)
        std::ranges::copy(head.k.row(token).first(latent_dim), head.v.row(token).begin());
      visit(with_queries(std::move(head), {&q, q_heads, b, 1}, 0));
    };
    in_parallel(batch, visit_sequence, head_bytes(table.capacity() + q_heads, width));
  };
  return {read_scoring(arguments, width, true), {batch, q_heads, latent_dim}, for_each};
}

}  // namespace tpusim::reference
