#include "support/number_text.hpp"

#include <nlohmann/json.hpp>
#include <string>

#include "support/json.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

std::string without_underscores(std::string_view text) {
  const auto is_digit = [&](size_t at) { return at < text.size() && text[at] >= '0' && text[at] <= '9'; };
  std::string kept;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_' || at == 0 || !is_digit(at - 1) || !is_digit(at + 1)) kept += text[at];
  }
  return kept;
}

int64_t unit_of(std::string_view text) {
  if (text.ends_with('k') || text.ends_with('K')) return 1 << 10;
  return text.ends_with('M') ? 1 << 20 : 1;
}

}  // namespace

std::optional<Json> parse_number(std::string_view text) {
  std::string digits = without_underscores(trimmed(text));
  const int64_t unit = unit_of(digits);
  if (unit > 1) digits.pop_back();
  if (digits.find_first_not_of("0123456789+-.eE") != std::string::npos) return std::nullopt;
  Json number = Json::parse(digits, nullptr, false);
  if (!number.is_number()) return std::nullopt;
  if (unit == 1) return number;
  const std::optional<int64_t> size = whole_number(number.get<double>() * static_cast<double>(unit));
  return size ? std::optional<Json>(*size) : std::nullopt;
}

}  // namespace tpusim
