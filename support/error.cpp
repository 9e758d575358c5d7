#include "support/error.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "support/text.hpp"

namespace tpusim {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view unknown, const std::vector<std::string>& choices, std::string_view where_listed) {
  constexpr size_t most_listed = 24;
  if (choices.empty()) return "there are none";
  const std::string wanted = lower_case(unknown);
  const auto distance = [&](const std::string& choice) { return edit_distance(wanted, lower_case(choice)); };
  const std::string& nearest = *std::ranges::min_element(choices, {}, distance);
  const auto guess = [](const std::string& choice) { return fmt::format("did you mean '{}'?", choice); };
  if (distance(nearest) <= 1 + wanted.size() / 3) return guess(nearest);
  if (choices.size() <= most_listed) return "choose from " + join(choices);

  const auto longer = std::ranges::find_if(choices, [&](const std::string& choice) {
    return lower_case(choice).starts_with(wanted) || lower_case(choice).ends_with(wanted);
  });
  if (longer != choices.end()) return guess(*longer);
  return where_listed.empty() ? guess(nearest) : std::string(where_listed);
}

std::optional<std::string> misspelt_choice(std::string_view unknown, const std::vector<std::string>& choices) {
  constexpr size_t long_name = 8;
  const std::string typed = lower_case(unknown);
  const auto distance = [&](const std::string& choice) { return edit_distance(typed, lower_case(choice)); };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest == choices.end()) return std::nullopt;
  // Two swapped letters count as two edits.
  const size_t allowed = typed.size() >= long_name || std::ranges::is_permutation(typed, *nearest) ? 2 : 1;
  return distance(*nearest) <= allowed ? std::optional(*nearest) : std::nullopt;
}

}  // namespace tpusim
