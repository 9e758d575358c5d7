#include "isa/warning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace tpusim {
namespace {

struct WarningRow {
  std::string_view name;
  std::string_view source;
};

constexpr std::array warning_table{
#define WARNING(name, source) WarningRow{#name, source},
#include "isa/warnings.def"
#undef WARNING
};

// An unrolled or generated kernel can break one rule on thousands of lines.
constexpr size_t most_folded = 100;
constexpr size_t most_named = 5;

// "b at k.tile:12"
std::string place_of(const Warning& warning) {
  if (warning.where.line == 0) return warning.subject;
  return fmt::format("{}{}{}:{}", warning.subject, warning.subject.empty() ? "" : " at ", warning.where.file,
                     warning.where.line);
}

}  // namespace

std::string_view name(WarningKind kind) { return warning_table.at(static_cast<size_t>(kind)).name; }
std::string_view source_of(WarningKind kind) { return warning_table.at(static_cast<size_t>(kind)).source; }

std::string Warning::text() const {
  std::string text = where.line == 0 ? message : fmt::format("{}:{}: {}", where.file, where.line, message);
  std::vector<std::string> places;
  for (size_t i = 0; i < std::min(alike.size(), most_named); ++i) places.push_back(place_of(alike[i]));
  if (!places.empty()) text += ". Likewise " + join(places);
  if (alike.size() > most_named) {
    text += alike.size() == most_folded ? " and many more" : fmt::format(" and {} more", alike.size() - most_named);
  }
  return moment.empty() ? text : text + "\n  at " + moment;
}

bool FoldedWarnings::is_new(WarningKind kind, const FileLine& where, std::string_view subject) const {
  const auto first = std::ranges::find(warnings_, kind, &Warning::kind);
  if (first == warnings_.end()) return true;
  const auto is_same = [&](const Warning& other) { return other.where == where && other.subject == subject; };
  return first->alike.size() < most_folded && !is_same(*first) && std::ranges::none_of(first->alike, is_same);
}

void FoldedWarnings::add(Warning warning) {
  if (!is_new(warning.kind, warning.where, warning.subject)) return;
  const auto first = std::ranges::find(warnings_, warning.kind, &Warning::kind);
  (first == warnings_.end() ? warnings_ : first->alike).push_back(std::move(warning));
}

}  // namespace tpusim
