#include "driver/report/figures.hpp"

#include <algorithm>
#include <functional>

namespace tpusim::driver {

std::vector<std::pair<Limit, Cycles>> largest_causes(const sim::CyclesByCause& causes) {
  std::vector<std::pair<Limit, Cycles>> charged;
  for (size_t cause = 0; cause < causes.size(); ++cause) {
    if (causes[cause] > 0) charged.emplace_back(limit_table[cause].limit, causes[cause]);
  }
  std::ranges::stable_sort(charged, std::greater(), &std::pair<Limit, Cycles>::second);
  return charged;
}

}  // namespace tpusim::driver
