#include "kernels/reference/needed_pages.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/reference/arguments.hpp"

namespace tpusim::reference {
namespace {

std::vector<int32_t> table_of(const Arguments& arguments, std::string_view name, const Shape& shape) {
  const Tensor& table = arguments.tensor(name, shape);
  arguments.require(!table.bytes.empty(), "its tables to be i32");
  return table.integers();
}

// How many queries each sequence has. They are its last tokens.
using QueryCounts = std::vector<int32_t>;

QueryCounts one_query_each(const Arguments& /*arguments*/, int64_t sequences) {
  QueryCounts counts(sequences, 1);
  return counts;
}

QueryCounts listed_queries(const Arguments& arguments, int64_t sequences) {
  return table_of(arguments, "effective_q_lens", {sequences});
}

QueryCounts ragged_queries(const Arguments& arguments, int64_t sequences) {
  const std::vector<int32_t> starts = table_of(arguments, "cu_q_lens", {sequences + 1});
  QueryCounts counts(arguments.entry("num_seqs", table_of(arguments, "num_seqs", {1}), 0, 0, sequences));
  for (int64_t s = 0; s < std::ssize(counts); ++s) {
    const int64_t start = arguments.entry("cu_q_lens", starts, s, 0, starts[s + 1]);
    counts[s] = static_cast<int32_t>(starts[s + 1] - start);
  }
  return counts;
}

struct PagedLayout {
  std::string_view reference;
  std::string_view lengths;
  QueryCounts (*queries)(const Arguments&, int64_t sequences);
  std::vector<std::string> paged_inputs;  // all but the first may be absent
  size_t page_axis;                       // the next axis is the tokens of a page
  size_t rank = 4;
};

const PagedLayout* find_paged_layout(std::string_view reference) {
  static const std::vector<std::string> by_head{"k_pages", "v_pages", "k_scales", "v_scales"};
  static const std::vector<PagedLayout> layouts{
      {"paged_attention", "lengths", one_query_each, by_head, 1},
      {"mla_decode", "lengths", one_query_each, {"latent_pages"}, 0, 3},
      {"multi_query_paged_attention", "lengths", listed_queries, by_head, 1},
      {"ragged_paged_attention", "kv_lens", ragged_queries, {"kv_pages"}, 0},
  };
  const auto found = std::ranges::find(layouts, reference, &PagedLayout::reference);
  return found == layouts.end() ? nullptr : &*found;
}

int64_t count_needed_pages(const Arguments& arguments, const PagedLayout& layout, int64_t pages, int64_t page_size) {
  const std::vector<int32_t> lengths = table_of(arguments, layout.lengths, {any});
  const std::vector<int32_t> indices = table_of(arguments, "page_indices", {std::ssize(lengths), any});
  const int64_t width = std::ssize(indices) / std::ssize(lengths);
  const QueryCounts queries = layout.queries(arguments, std::ssize(lengths));
  const std::optional<int64_t> window = arguments.whole_number("sliding_window", 1);

  std::vector<bool> is_needed(pages);
  for (int64_t s = 0; s < std::ssize(queries); ++s) {
    const int64_t length = arguments.entry(layout.lengths, lengths, s, 0, width * page_size);
    if (queries[s] <= 0 || length == 0) continue;
    const int64_t first_query = length - queries[s];
    const int64_t first_seen = window && *window <= first_query ? first_query + 1 - *window : 0;
    for (int64_t page = first_seen / page_size; page * page_size < length; ++page)
      is_needed[arguments.entry("page_indices", indices, (s * width) + page, 0, pages - 1)] = true;
  }
  return std::count(is_needed.begin(), is_needed.end(), true);
}

}  // namespace

bool reads_paged_cache(std::string_view name) { return find_paged_layout(name) != nullptr; }

std::map<std::string, int64_t> bytes_in_needed_pages(std::string_view name, const Tensors& inputs,
                                                     const Settings& settings) {
  const PagedLayout* const layout = find_paged_layout(name);
  if (layout == nullptr) return {};
  const Options options;
  const Arguments arguments(name, inputs, settings, options);
  const Shape& cache = arguments.tensor(layout->paged_inputs.front(), Shape(layout->rank, any)).type.shape;
  const int64_t pages = cache[layout->page_axis];
  const int64_t needed = count_needed_pages(arguments, *layout, pages, cache[layout->page_axis + 1]);

  Shape of_any_width = cache;
  of_any_width.back() = any;
  std::map<std::string, int64_t> bytes;
  for (const std::string& input : layout->paged_inputs) {
    if (const Tensor* const paged = arguments.optional_tensor(input, of_any_width))
      bytes[input] = paged->type.bytes() / pages * needed;
  }
  return bytes;
}

}  // namespace tpusim::reference
