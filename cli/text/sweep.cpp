#include "cli/text/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/text/notes.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "studies/sweep/notes.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

using sweep::Figure;
using sweep::Group;
using sweep::Point;
using Points = std::vector<const Point*>;

constexpr size_t most_rows = 20;

std::string objection_to(const Point& point) {
  if (point.timed().is_too_slow) return "too slow";
  return point.prepared.upstream_refusals.empty() ? "" : "refused upstream";
}

std::string marks_of(const Point& point, bool is_best) {
  std::vector<std::string> marks;
  if (point.standing.tied) marks.emplace_back(is_best ? "best" : "tied");
  if (point.standing.pareto) marks.emplace_back("Pareto");
  if (!objection_to(point).empty()) marks.push_back(objection_to(point));
  return join(marks);
}

std::string rows_left_out(size_t count) {
  return count == 0 ? "" : fmt::format("  and {} more; --all lists them\n", count);
}

// Words one ranking for the terminal. The ranking must outlive it.
class RankingText {
 public:
  RankingText(const sweep::Ranking& ranking, bool lists_all)
      : ranking_(ranking), lists_all_(lists_all), keys_(ranking.swept_keys()) {
    for (const Point& point : ranking.points) (point.is_ok() ? timed_ : rejected_).push_back(&point);
    sort_best_first(timed_);
    std::ranges::copy_if(keys_, std::back_inserter(tuned_keys_), ranking.criteria.is_tuned);
  }

  [[nodiscard]] std::string text() const {
    return styled(Style::bold, headline_of(ranking_)) + "\n" + notes_text(notes_on(ranking_)) + tables() + rejections();
  }

 private:
  using Remark = std::function<std::string(const Point& point)>;

  void sort_best_first(Points& points) const {
    std::ranges::stable_sort(points, [&](const Point* a, const Point* b) {
      return ranking_.criteria.merit_is_cost ? is_better_overall(*a, *b, ranking_.criteria) : is_better(*a, *b);
    });
  }

  [[nodiscard]] std::string tables() const {
    if (tuned_keys_.empty()) return "\n" + table(keys_, timed_, objection_to);
    if (ranking_.groups.size() == 1) return paste_text(ranking_.groups[0]) + "\n" + group_table(ranking_.groups[0]);

    std::string text = "\n" + winners();
    if (!lists_all_ && timed_.size() > 2 * most_rows) return text + "--all ranks each group's points.\n";
    for (const Group& group : ranking_.groups) {
      if (!group.ranked.empty())
        text += "\n" + styled(Style::bold, sweep::values_text(group.values)) + "\n" + group_table(group);
    }
    return text;
  }

  [[nodiscard]] std::string paste_text(const Group& group, std::string_view indent = "") const {
    if (!group.best_upstream) return "";
    std::string text;
    for (const sweep::PasteLine& line : ranking_.points[*group.best_upstream].prepared.paste_lines)
      text += printable(fmt::format("{}{}: {}", indent, line.label, line.text)) + "\n";
    return text;
  }

  [[nodiscard]] std::string table(const std::vector<std::string>& keys, const Points& points,
                                  const Remark& remark) const {
    const std::vector<Figure>& figures = ranking_.criteria.figures;
    const bool has_gain =
        std::ranges::any_of(points, [](const Point* point) { return point->standing.gain.has_value(); });
    std::vector<std::string> cells(keys.size());
    std::ranges::transform(keys, cells.begin(), sweep::short_name);
    if (has_gain) cells.emplace_back("gain");
    std::string alignment(cells.size(), 'r');
    for (const Figure& figure : figures) {
      if (figure.heading.empty()) continue;
      cells.push_back(figure.heading);
      alignment += figure.form == Figure::Form::word ? 'l' : 'r';
    }
    Table table(alignment + "l");
    table.add_heading(cells);
    for (const Point* point : points) {
      cells.clear();
      for (const std::string& key : keys) cells.push_back(sweep::value_text(point->values.value(key, Json("-"))));
      if (has_gain) cells.push_back(point->standing.gain ? format_ratio(*point->standing.gain, 1) : "-");
      for (size_t index = 0; index < figures.size(); ++index) {
        if (!figures[index].heading.empty())
          cells.push_back(figure_text(figures[index], point->timed().figures[index]));
      }
      cells.push_back(remark(*point));
      table.add(cells);
    }
    return table.text();
  }

  // The fastest points, and the whole Pareto front.
  [[nodiscard]] std::string group_table(const Group& group) const {
    Points shown;
    for (const size_t index : group.ranked) {
      const Point& point = ranking_.points[index];
      if (lists_all_ || shown.size() < most_rows || point.standing.pareto) shown.push_back(&point);
    }
    return table(tuned_keys_, shown, [&](const Point& point) { return marks_of(point, &point == shown[0]); }) +
           rows_left_out(group.ranked.size() - shown.size()) + notes_text(notes_on(group, ranking_));
  }

  [[nodiscard]] std::string winners() const {
    Points bests;
    std::string calls;
    for (const Group& group : ranking_.groups) {
      if (!group.ranked.empty()) bests.push_back(&ranking_.points[group.ranked.front()]);
      if (group.best_upstream)
        calls += "  " + printable(sweep::values_text(group.values)) + "\n" + paste_text(group, "    ");
    }
    if (ranking_.criteria.merit_is_cost) sort_best_first(bests);
    return styled(Style::bold, "The best of each group") + "\n" + table(keys_, bests, objection_to) +
           (calls.empty() ? "" : "\n" + styled(Style::bold, "To paste") + "\n" + calls);
  }

  [[nodiscard]] std::string rejections() const {
    if (rejected_.empty()) return "";
    Table table("ll");
    table.add_heading({fmt::format("Rejected: {}", rejected_.size())});
    const size_t shown = lists_all_ ? rejected_.size() : std::min(rejected_.size(), most_rows);
    for (const Point* point : std::span(rejected_).first(shown)) {
      const std::string& reason = point->failure().message;
      table.add({sweep::values_text(point->values), reason.substr(0, reason.find('\n'))});
    }
    return "\n" + table.text() + rows_left_out(rejected_.size() - shown);
  }

  const sweep::Ranking& ranking_;
  bool lists_all_;
  std::vector<std::string> keys_;
  std::vector<std::string> tuned_keys_;
  Points timed_;  // the best first
  Points rejected_;
};

}  // namespace

std::string ranking_text(const sweep::Ranking& ranking, bool lists_all) {
  return RankingText(ranking, lists_all).text();
}

}  // namespace tpusim::cli
