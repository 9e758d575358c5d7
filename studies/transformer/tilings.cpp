#include "studies/transformer/tilings.hpp"

#include <algorithm>
#include <map>

#include "driver/job/compiled_job.hpp"
#include "studies/transformer/shard.hpp"

namespace tpusim::transformer {
namespace {

// A tiling key, and the dimension that it cuts into equal blocks; none if it is to be taken as it is.
struct Key {
  std::string name;
  std::string dimension;
};

struct Candidates {
  std::vector<Key> keys;
  std::vector<std::vector<int64_t>> sizes;
};

// The keys of a product are those of the result's rows, the depth that is summed over, and the result's columns.
Candidates product_candidates(const Key& rows, const Key& depth, const Key& columns) {
  return {{rows, depth, columns},
          {{512, 512, 512},
           {512, 1024, 1024},
           {1024, 512, 1024},
           {512, 4096, 512},
           {1024, 2048, 1024},
           {2048, 1024, 2048}}};
}

const std::map<std::string, Candidates>& listed_candidates() {
  static const Candidates flash{
      {{"block_q"}, {"block_kv"}, {"block_kv_compute"}},
      {{256, 512, 256}, {512, 512, 512}, {512, 1024, 1024}, {1024, 1024, 512}, {1024, 2048, 512}}};
  static const std::map<std::string, Candidates> candidates{
      {"matmul", product_candidates({"block_m", "m"}, {"block_k", "k"}, {"block_n", "n"})},
      {"weight_gradient", product_candidates({"block_k", "k"}, {"block_m", "m"}, {"block_n", "n"})},
      {"embedding_backward",
       product_candidates({"block_vocab", "vocab"}, {"block_rows", "rows"}, {"block_cols", "cols"})},
      {"flash_attention", flash},
      {"flash_attention_backward", flash},
      {"naive_attention",
       {{{"block_q"}, {"block_kv"}, {"block_q_mix"}, {"block_kv_mix"}},
        {{512, 1024, 512, 1024}, {512, 4096, 512, 4096}}}},
      {"naive_attention_backward", {{{"block_q"}, {"block_kv"}}, {{512, 1024}, {1024, 1024}}}},
  };
  return candidates;
}

// Up to `most`, and no larger than its number of blocks needs, so that the last block is not mostly padding.
int64_t even_block(int64_t length, int64_t most) {
  constexpr int64_t lanes = 128;
  return divide_up(divide_up(length, divide_up(length, most)), lanes) * lanes;
}

std::vector<Settings> listed_tilings(const driver::Job& job, const Candidates& candidates) {
  std::vector<Settings> tilings;
  for (const std::vector<int64_t>& sizes : candidates.sizes) {
    Settings tiling;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Key& key = candidates.keys[i];
      tiling[key.name] =
          key.dimension.empty() ? sizes[i] : even_block(std::get<int64_t>(job.shape.at(key.dimension)), sizes[i]);
    }
    if (std::ranges::find(tilings, tiling) == tilings.end()) tilings.push_back(std::move(tiling));
  }
  return tilings;
}

// The kernel's default, and others for its first key.
std::vector<Settings> tilings_near_default(const driver::Job& job) {
  const compiler::Option key = driver::describe_job(job).tiling.at(0);
  const auto usual = std::get<int64_t>(key.value);
  std::vector<Settings> tilings{{}};
  for (const int64_t size : {usual / 2, usual * 2, usual * 4}) {
    if (std::ranges::find(key.choices, Setting(size)) != key.choices.end()) tilings.push_back({{key.name, size}});
  }
  return tilings;
}

}  // namespace

std::vector<Settings> tilings_to_try(const driver::Job& job) {
  const auto listed = listed_candidates().find(job.kernel);
  return listed == listed_candidates().end() ? tilings_near_default(job) : listed_tilings(job, listed->second);
}

}  // namespace tpusim::transformer
