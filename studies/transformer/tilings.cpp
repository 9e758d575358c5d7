#include "studies/transformer/tilings.hpp"

#include <algorithm>

#include "driver/job/compiled_job.hpp"

namespace tpusim::transformer {

std::vector<Settings> tilings_to_try(const driver::Job& job) {
  const compiler::Signature signature = driver::describe_job(job);
  if (!signature.shortlist.empty()) return signature.shortlist;

  std::vector<Settings> tilings{{}};
  if (signature.tiling.empty() || !std::holds_alternative<int64_t>(signature.tiling[0].value)) return tilings;
  const compiler::Option& key = signature.tiling[0];
  const auto usual = std::get<int64_t>(key.value);
  for (const int64_t size : {usual / 2, usual * 2, usual * 4}) {
    if (std::ranges::find(key.choices, Setting(size)) != key.choices.end()) tilings.push_back({{key.name, size}});
  }
  return tilings;
}

}  // namespace tpusim::transformer
