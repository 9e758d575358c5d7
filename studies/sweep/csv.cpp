#include "studies/sweep/csv.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tpusim::sweep {
namespace {

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  std::string text = value.is_string() ? value.get<std::string>() : one_line(value);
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

std::string paste_cell(const Prepared& prepared) {
  std::vector<std::string> lines;
  for (const PasteLine& line : prepared.paste_lines) lines.push_back(line.label + ": " + line.text);
  return join(lines, "; ");
}

std::string row_of(const std::vector<Json>& values) {
  std::vector<std::string> cells(values.size());
  std::ranges::transform(values, cells.begin(), cell_of);
  return join(cells, ",") + "\r\n";
}

}  // namespace

std::string write_csv(const Ranking& ranking) {
  const std::vector<std::string> keys = ranking.swept_keys();
  const std::vector<Figure>& figures = ranking.criteria.figures;

  std::vector<Json> row(keys.begin(), keys.end());
  row.emplace_back("status");
  for (const Figure& figure : figures) row.emplace_back(figure.name);
  row.insert(row.end(), {"gain", "tied", "pareto", "upstream_call", "reason", "upstream_refusals", "paste_lines"});
  std::string text = row_of(row);

  for (const Point& point : ranking.points) {
    row.clear();
    for (const std::string& key : keys) row.push_back(point.values.value(key, Json()));
    row.emplace_back(name(point.status()));
    for (size_t index = 0; index < figures.size(); ++index)
      row.push_back(point.is_ok() ? point.timed().figures[index] : Json());
    const auto& [gain, pareto, tied] = point.standing;
    row.insert(row.end(), {gain ? Json(*gain) : Json(), tied, pareto, point.prepared.upstream_call(),
                           point.is_ok() ? "" : point.failure().message, join(point.prepared.upstream_refusals, "; "),
                           paste_cell(point.prepared)});
    text += row_of(row);
  }
  return text;
}

}  // namespace tpusim::sweep
