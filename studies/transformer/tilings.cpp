#include "studies/transformer/tilings.hpp"

#include <algorithm>

#include "driver/job/compiled_job.hpp"

namespace tpusim::transformer {

std::vector<Settings> tilings_to_try(const driver::Job& job) {
  const compiler::Signature signature = driver::describe_job(job);
  if (!signature.shortlist.empty()) return signature.shortlist;

  const compiler::Option& key = signature.tiling.at(0);
  const auto usual = std::get<int64_t>(key.value);
  std::vector<Settings> tilings{{}};
  for (const int64_t size : {usual / 2, usual * 2, usual * 4}) {
    if (std::ranges::find(key.choices, Setting(size)) != key.choices.end()) tilings.push_back({{key.name, size}});
  }
  return tilings;
}

}  // namespace tpusim::transformer
