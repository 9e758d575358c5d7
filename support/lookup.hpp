// Finds the items of a list by index, or by their member `name`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

template <typename Item>
bool has_index(const std::vector<Item>& items, int64_t index) {
  return index >= 0 && index < std::ssize(items);
}

template <typename Item>
std::optional<int> index_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? std::nullopt : std::optional<int>(found - items.begin());
}

template <typename Item>
std::vector<std::string> names_in(const std::vector<Item>& items) {
  std::vector<std::string> names;
  std::ranges::transform(items, std::back_inserter(names), &Item::name);
  return names;
}

}  // namespace tpusim
