// A JSON list from any range.
#pragma once

#include <nlohmann/json.hpp>

#include "support/json.hpp"

namespace tpusim {

template <typename Range, typename Write>
Json json_list(const Range& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

}  // namespace tpusim
