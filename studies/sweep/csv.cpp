#include "studies/sweep/csv.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tpusim::sweep {
namespace {

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  std::string text =
      value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (value.is_number() || value.is_boolean()) return text;

  const size_t start = text.find_first_not_of(' ');
  if (start != std::string::npos && std::string_view("=+-@\t\r\n").find(text[start]) != std::string_view::npos)
    text.insert(0, "'");
  // Some spreadsheets split at semicolons and tabs too.
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string row_of(const std::vector<Json>& values) {
  std::vector<std::string> cells(values.size());
  std::ranges::transform(values, cells.begin(), cell_of);
  return join(cells, ",") + "\r\n";
}

}  // namespace

std::vector<std::string> swept_keys(const Json& document) {
  std::vector<std::string> keys;
  for (const Json& point : document.at("points")) {
    for (const auto& [key, value] : point.at("values").items()) {
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  }
  return keys;
}

std::string write_csv(const Json& document, const Criteria& criteria) {
  const std::vector<std::string> keys = swept_keys(document);
  std::vector<Figure> figures{criteria.time, criteria.space};
  figures.insert(figures.end(), criteria.others.begin(), criteria.others.end());
  const std::vector<std::string> fields{"gain", "tied", "pareto", "upstream_call", "reason"};

  std::vector<Json> row(keys.begin(), keys.end());
  row.emplace_back("status");
  for (const Figure& figure : figures) row.emplace_back(figure.name);
  row.insert(row.end(), fields.begin(), fields.end());
  row.emplace_back("upstream_refusals");
  std::string text = row_of(row);

  for (const Json& point : document.at("points")) {
    row.clear();
    for (const std::string& key : keys) row.push_back(point.at("values").value(key, Json()));
    row.push_back(point.at("status"));
    for (const Figure& figure : figures) row.push_back(point.contains("report") ? figure.of(point["report"]) : Json());
    for (const std::string& field : fields) row.push_back(point.value(field, Json()));
    row.emplace_back(join(point.at("upstream_refusals").get<std::vector<std::string>>(), "; "));
    text += row_of(row);
  }
  return text;
}

}  // namespace tpusim::sweep
