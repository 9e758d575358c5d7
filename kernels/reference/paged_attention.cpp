// Attention over a paged cache. Each sequence's keys and values are gathered first, so unused slots are never read.
#include <algorithm>

#include "kernels/reference/formulas.hpp"
#include "kernels/reference/head.hpp"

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

// Attends with the query heads that share `kv_head`, whose keys and values `head` holds, and writes their rows.
void attend_group(const Queries& queries, int64_t kv_head, Head head, const Scoring& scoring, Expected& out) {
  const Planes planes = planes_of(queries.q->type.shape);
  const auto start_of = [&](int64_t row) {
    const int64_t token = queries.first_token + (row / queries.group);
    return ((token * planes.rows) + (kv_head * queries.group) + (row % queries.group)) * planes.columns;
  };
  head.q = Matrix(queries.tokens * queries.group, planes.columns);
  for (int64_t row = 0; row < head.q.rows(); ++row) read(*queries.q, start_of(row), head.q.row(row));
  head.first_position = head.k.rows() - queries.tokens;
  head.rows_per_position = queries.group;

  const Matrix result = attend(head, scoring);
  for (int64_t row = 0; row < result.rows(); ++row) {
    std::ranges::copy(result.row(row), out.values.begin() + start_of(row));
  }
}

// K and V in pages of their own. `counts` says how many of a sequence's queries are real; without it there is one.
Outputs attend_pages(const Arguments& arguments, const Tensor& q, const Tensor* counts) {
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
  const Scoring scoring = read_scoring(arguments, planes.columns, true);
  const std::vector<int32_t> real = counts == nullptr ? std::vector<int32_t>() : counts->integers();

  Expected out = filled(q.type.shape, undefined);
  for (int64_t b = 0; b < batch; ++b) {
    const std::vector<int64_t> slots = table.slots(b);
    const int64_t most = std::min<int64_t>(q_len, std::ssize(slots));
    const int64_t tokens = counts == nullptr ? most : arguments.entry("effective_q_lens", real, b, 0, most);
    if (slots.empty()) std::fill_n(out.values.begin() + (b * q.size() / batch), q.size() / batch, 0);
    for (int64_t h = 0; h < cache[0]; ++h) {
      Head head{.k = gather_head(k, k_scales, slots, h), .v = gather_head(v, v_scales, slots, h)};
      attend_group({&q, group, b * q_len, tokens}, h, std::move(head), scoring, out);
    }
  }
  return single_output(std::move(out));
}

}  // namespace

Outputs paged_attention(const Arguments& arguments) {
  return attend_pages(arguments, arguments.tensor("q", {any, any, any}), nullptr);
}

Outputs multi_query_paged_attention(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any, any});
  return attend_pages(arguments, q, &arguments.tensor("effective_q_lens", {q.type.shape[0]}));
}

Outputs ragged_paged_attention(const Arguments& arguments) {
  const Tensor& q = arguments.tensor("q", {any, any, any});
  const Tensor& pages = arguments.tensor("kv_pages", {any, any, any, q.type.shape[2]});
  const int64_t interleaved = pages.type.shape[2];
  arguments.require(interleaved % 2 == 0, "a K and a V in kv_pages for each head");
  const int64_t group = group_size(arguments, q.type.shape[1], interleaved / 2);
  const int64_t max_seqs = arguments.tensor("kv_lens", {any}).size();
  const PageTable table(arguments, "kv_lens", max_seqs, pages.type.shape[0], pages.type.shape[1]);
  const std::vector<int32_t> starts = arguments.tensor("cu_q_lens", {max_seqs + 1}).integers();
  const int64_t sequences = arguments.entry("num_seqs", arguments.tensor("num_seqs", {1}).integers(), 0, 0, max_seqs);
  const Scoring scoring = read_scoring(arguments, q.type.shape[2], true);
  const double k_scale = arguments.number("k_scale").value_or(1);
  const double v_scale = arguments.number("v_scale").value_or(1);

  Expected out = filled(q.type.shape, undefined);
  int64_t start = arguments.entry("cu_q_lens", starts, 0, 0, 0);
  for (int64_t s = 0; s < sequences; ++s) {
    const std::vector<int64_t> slots = table.slots(s);
    const int64_t latest = std::min<int64_t>(q.type.shape[0], start + std::ssize(slots));
    const int64_t end = arguments.entry("cu_q_lens", starts, s + 1, start, latest);
    for (int64_t h = 0; h < interleaved / 2; ++h) {
      Head head{.k = gather(pages, slots, 2 * h, interleaved, k_scale),
                .v = gather(pages, slots, (2 * h) + 1, interleaved, v_scale)};
      attend_group({&q, group, start, end - start}, h, std::move(head), scoring, out);
    }
    start = end;
  }
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
