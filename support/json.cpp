#include "support/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/number_text.hpp"
#include "support/strict_json.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

[[noreturn]] void refuse_syntax(std::string_view text, const Json::parse_error& error, const std::string& file_name) {
  constexpr size_t context = 50;
  const std::string_view before = text.substr(0, std::max<size_t>(error.byte, 1) - 1);
  const size_t line_start = before.rfind('\n') + 1;
  const size_t shown_start = std::max(line_start, before.size() - std::min(before.size(), context));
  std::string_view shown = text.substr(shown_start, 2 * context);
  shown = shown.substr(0, shown.find('\n'));

  std::string_view reason = error.what();
  if (const size_t dash = reason.find(" - "); dash != std::string_view::npos) reason.remove_prefix(dash + 3);
  reason = reason.substr(0, reason.find("; last read"));
  if (reason == "invalid literal") reason = "expected a number, true, false, null, or text in double quotes";
  refuse("{}:{}:{}: not valid JSON: {}\n  {}", file_name, 1 + std::ranges::count(before, '\n'),
         before.size() - line_start + 1, reason, shown);
}

Json json_or_text(std::string_view text) {
  Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_discarded() ? Json(text) : std::move(parsed);
}

[[noreturn]] void refuse_number(const Json& value, std::string_view what, std::string_view wanted) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  const bool is_grouped = text.find_first_of("0123456789") == 0 &&
                          text.find_first_not_of("0123456789,.' \u00A0\u202F") == std::string::npos && !numeric(value);
  refuse("{} is {}; give {}{}", what, excerpt(value), wanted,
         is_grouped ? ", with no thousands separators or decimal comma" : "");
}

}  // namespace

std::optional<Json> numeric(const Json& value) {
  if (value.is_number()) return value;
  if (!value.is_string()) return std::nullopt;
  return parse_number(value.get_ref<const std::string&>());
}

std::optional<int64_t> whole_number(const Json& number) {
  constexpr double largest_exact = 0x1p53;
  if (number.is_number_unsigned() && number.get<uint64_t>() > INT64_MAX) return std::nullopt;
  if (number.is_number_integer()) return number.get<int64_t>();
  const auto real = number.get<double>();
  if (real != std::floor(real) || std::abs(real) > largest_exact) return std::nullopt;
  return static_cast<int64_t>(real);
}

std::optional<bool> truth_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string word = value.is_string() ? lower_case(value.get_ref<const std::string&>()) : "";
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

Json parse_json(std::string_view bytes, const std::string& file_name) {
  const std::string text = strict_json(decode_text(bytes, file_name), file_name);
  if (text.find_first_not_of(" \t\n") == std::string::npos) refuse("{} is empty; it should hold JSON", file_name);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    refuse_syntax(text, error, file_name);
  } catch (const Json::out_of_range&) {
    refuse("{}: a number is too large for floating point", file_name);
  }
}

Json read_json(const std::filesystem::path& file) { return parse_json(read_file(file), shown_path(file)); }

std::string write_json(const Json& value) { return dump(value, 2) + "\n"; }

std::pair<std::string, Json> parse_assignment(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    refuse("--set {}: give KEY=VALUE, such as tiling.block_q=1024", assignment);
  }
  const std::string key(assignment.substr(0, equals));
  return {key, parse_value(assignment.substr(equals + 1), "--set " + key)};
}

Json parse_value(std::string_view text, const std::string& what) {
  if (text.starts_with('{') || text.starts_with('[')) return parse_json(text, what);
  if (text.find(',') != std::string_view::npos) {
    Json list = split_list(text);
    if (std::ranges::all_of(list, [](const Json& item) { return numeric(item).has_value(); })) return list;
  }
  return json_or_text(text);
}

Json split_list(std::string_view text) {
  Json list = Json::array();
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    list.push_back(json_or_text(trimmed(text.substr(start, end - start))));
    start = end + 1;
  }
  return list;
}

void set_path(Json& document, std::string_view key, Json value) {
  Json* place = &document;
  for (size_t start = 0; start <= key.size();) {
    const size_t end = std::min(key.find('.', start), key.size());
    if (!place->is_object() && !place->is_null()) {
      refuse("cannot set {}: {} is {}, which has no keys", key, key.substr(0, start - 1), excerpt(*place));
    }
    place = &(*place)[std::string(key.substr(start, end - start))];
    start = end + 1;
  }
  *place = std::move(value);
}

std::string excerpt(const Json& value) {
  constexpr size_t longest = 60;
  const std::string text = dump(value, -1);
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

const Json& as_object(const Json& value, std::string_view what) {
  if (!value.is_object()) refuse("{} is {}; give an object, in braces", what, excerpt(value));
  return value;
}

void check_keys(const Json& object, const std::vector<std::string>& keys, std::string_view what) {
  for (const auto& [key, value] : as_object(object, what).items()) {
    if (std::ranges::find(keys, key) == keys.end()) refuse_key(key, keys, what);
  }
}

void refuse_key(std::string_view key, const std::vector<std::string>& keys, std::string_view what) {
  refuse("{}: unknown key '{}'; {}", what, key, suggest(key, keys));
}

void check_format(const Json& format, std::string_view what) {
  if (const int64_t version = as_integer(format, what); version != 1) {
    refuse("{} is {}, but tpusim {} reads format 1; use the tpusim that wrote it", what, version, TPUSIM_VERSION);
  }
}

int64_t as_integer(const Json& value, std::string_view what) {
  const std::optional<Json> number = numeric(value);
  const std::optional<int64_t> whole = number ? whole_number(*number) : std::nullopt;
  if (!whole) refuse_number(value, what, "a whole number");
  return *whole;
}

double as_number(const Json& value, std::string_view what) {
  const std::optional<Json> number = numeric(value);
  if (!number) refuse_number(value, what, "a number");
  return number->get<double>();
}

bool as_boolean(const Json& value, std::string_view what) {
  if (const std::optional<bool> truth = truth_value(value)) return *truth;
  const std::optional<Json> number = numeric(value);
  if (!number || (*number != 0 && *number != 1)) refuse("{} is {}; give true or false", what, excerpt(value));
  return *number == 1;
}

std::string as_text(const Json& value, std::string_view what) {
  if (!value.is_string()) refuse("{} is {}; give text, in quotes", what, excerpt(value));
  return value.get<std::string>();
}

Json error_document(const Error& error) {
  constexpr std::array kind_names{"", "fault", "input", "does_not_fit"};
  const Json failure{{"kind", kind_names[static_cast<size_t>(error.kind())]}, {"message", error.what()}};
  return {{"format", 1}, {"kind", "error"}, {"error", failure}};
}

}  // namespace tpusim
