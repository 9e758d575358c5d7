#include "cli/text/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/text/report.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "studies/sweep/csv.hpp"
#include "studies/sweep/ranking.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

using sweep::Figure;
using Points = std::vector<const Json*>;

constexpr size_t most_rows = 20;

std::string value_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string short_name(const std::string& key) {
  const bool is_setting = key.starts_with("tiling.") || key.starts_with("shape.") || key.starts_with("params.");
  return is_setting ? key.substr(key.find('.') + 1) : key;
}

std::string values_text(const Json& values) {
  std::vector<std::string> words;
  for (const auto& [key, value] : values.items()) words.push_back(short_name(key) + "=" + value_text(value));
  return join(words, " ");
}

std::string figure_text(const Figure& figure, const Json& point) {
  const Json value = figure.of(point.at("report"));
  if (!value.is_number()) return value_text(value);
  switch (figure.form) {
    case Figure::Form::microseconds: return format_time(value);
    case Figure::Form::milliseconds: return format_time(1e3 * value.get<double>());
    case Figure::Form::bytes: return format_bytes(value);
    case Figure::Form::share: return format_share(value);
    default: return format_count(value);
  }
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string marks_of(const Json& point, bool is_best) {
  std::vector<std::string> marks;
  if (point.at("tied") == true) marks.emplace_back(is_best ? "best" : "tied");
  if (point.at("pareto") == true) marks.emplace_back("Pareto");
  if (!point.at("upstream_refusals").empty()) marks.emplace_back("refused upstream");
  return join(marks);
}

class SweepText {
 public:
  SweepText(const Json& document, const sweep::Criteria& criteria, bool lists_all)
      : document_(document), criteria_(criteria), lists_all_(lists_all), keys_(sweep::swept_keys(document)) {
    for (const Json& point : document.at("points")) (point.contains("report") ? timed_ : rejected_).push_back(&point);
    std::ranges::stable_sort(timed_, {}, [&](const Json* point) {
      return std::pair<double, double>(criteria.time.of(point->at("report")), criteria.space.of(point->at("report")));
    });
    for (const Json* point : timed_) {
      by_group_[value_text(sweep::group_values(point->at("values"), criteria))].push_back(point);
    }
    std::ranges::copy_if(keys_, std::back_inserter(tuned_keys_), criteria.is_tuned);
    figures_ = {criteria.time, criteria.space};
    std::ranges::copy_if(criteria.others, std::back_inserter(figures_),
                         [](const Figure& figure) { return !figure.heading.empty(); });
  }

  [[nodiscard]] std::string text() const {
    const Json& groups = document_.at("groups");
    std::string text = verdict();
    if (tuned_keys_.empty()) return text + "\n" + table(keys_, timed_, no_marks) + rejections();
    if (groups.size() == 1) return text + paste_text(groups[0]) + "\n" + ranking(groups[0]) + rejections();

    text += "\n" + tuned_table();
    if (!lists_all_ && timed_.size() > 2 * most_rows) return text + "--all ranks each group's points.\n" + rejections();
    for (const Json& group : groups) {
      if (!group.at("best").is_null())
        text += "\n" + styled(Style::bold, values_text(group.at("values"))) + "\n" + ranking(group);
    }
    return text + rejections();
  }

 private:
  using Remark = std::function<std::string(const Json& point)>;
  static std::string no_marks(const Json& /*point*/) { return ""; }

  [[nodiscard]] std::string verdict() const {
    const Json& best = document_.at("best");
    const Json& report = best.at("report");
    std::string score = figure_text(criteria_.time, best);
    if (const auto& merit = criteria_.merit)
      score = fmt::format("{} {} in {}", figure_text(*merit, best), merit->heading, score);
    std::string text =
        styled(Style::bold, fmt::format("Best of {} point{}: {}, at {}", timed_.size(), timed_.size() == 1 ? "" : "s",
                                        score, values_text(best.at("values")))) +
        "\n";
    if (const Json& gain = best.at("gain"); !gain.is_null()) {
      text += fmt::format("{} the speed of the job's own {}\n", format_ratio(gain, 1),
                          report.contains("kernel") ? "tiling" : "settings");
    }
    if (best.contains("verification_error")) {
      text += styled(Style::caution, "Not verified") + ": " +
              printable(first_line(best["verification_error"].at("message"))) + "\n";
    } else if (report.contains("verification")) {
      text += verification_text(report);
    }
    return text;
  }

  [[nodiscard]] std::string paste_text(const Json& group) const {
    const Json& best = group.at("best");
    const Json& accepted = group.at("best_upstream");
    std::string text;
    if (const Json& refusals = best.at("upstream_refusals"); !refusals.empty()) {
      text = fmt::format("Upstream would refuse it: {}. {}\n", value_text(refusals[0]),
                         accepted.is_null()
                             ? "It accepts no point of this sweep."
                             : "The best that it accepts takes " + figure_text(criteria_.time, accepted) + ".");
    }
    if (!accepted.is_null()) text += "For JAX or PyTorch/XLA: " + value_text(accepted.at("upstream_call")) + "\n";
    return printable(text);
  }

  [[nodiscard]] std::string table(const std::vector<std::string>& keys, const Points& points,
                                  const Remark& remark) const {
    const bool has_gain = std::ranges::any_of(points, [](const Json* point) { return !point->at("gain").is_null(); });
    std::vector<std::string> cells(keys.size());
    std::ranges::transform(keys, cells.begin(), short_name);
    std::string alignment(keys.size(), 'r');
    if (has_gain) cells.emplace_back("gain");
    alignment.resize(cells.size(), 'r');
    for (const Figure& figure : figures_) {
      cells.push_back(figure.heading);
      alignment += figure.form == Figure::Form::word ? 'l' : 'r';
    }
    Table table(alignment + "l");
    table.add_heading(cells);
    for (const Json* point : points) {
      cells.clear();
      for (const std::string& key : keys) cells.push_back(value_text(point->at("values").value(key, Json("-"))));
      if (has_gain) cells.push_back(point->at("gain").is_null() ? "-" : format_ratio(point->at("gain"), 1));
      for (const Figure& figure : figures_) cells.push_back(figure_text(figure, *point));
      cells.push_back(remark(*point));
      table.add(cells);
    }
    return table.text();
  }

  // The fastest points, and the whole Pareto front.
  [[nodiscard]] std::string ranking(const Json& group) const {
    const Points& ranked = by_group_.at(value_text(group.at("values")));
    Points shown;
    for (const Json* point : ranked) {
      if (lists_all_ || shown.size() < most_rows || point->at("pareto") == true) shown.push_back(point);
    }
    std::string text =
        table(tuned_keys_, shown, [&](const Json& point) { return marks_of(point, &point == ranked[0]); });
    if (shown.size() < ranked.size())
      text += fmt::format("  and {} more; --all lists them\n", ranked.size() - shown.size());
    if (ranked.size() > 1 && ranked[1]->at("tied") == true) {
      const Json& report = ranked[0]->at("report");
      const bool is_measured = report.value(Json::json_pointer("/trust/measured"), false);
      text += fmt::format("Tied points are within {} of the best, {}.\n", format_share(sweep::error_of(report)),
                          is_measured ? "which is the model's error" : "a margin that no measurement backs");
    }
    return text;
  }

  [[nodiscard]] std::string tuned_table() const {
    Points bests;
    Table calls("ll");
    calls.add_heading({"For JAX or PyTorch/XLA"});
    bool has_calls = false;
    for (const Json& group : document_.at("groups")) {
      if (!group.at("best").is_null()) bests.push_back(&group.at("best"));
      if (const Json& accepted = group.at("best_upstream"); !accepted.is_null()) {
        calls.add({values_text(group.at("values")), accepted.at("upstream_call")});
        has_calls = true;
      }
    }
    const Remark refusal = [](const Json& point) {
      return point.at("upstream_refusals").empty() ? "" : "refused upstream";
    };
    return styled(Style::bold, "The best of each group") + "\n" + table(keys_, bests, refusal) +
           (has_calls ? "\n" + calls.text() : "");
  }

  [[nodiscard]] std::string rejections() const {
    if (rejected_.empty()) return "";
    Table table("ll");
    table.add_heading({fmt::format("Rejected: {}", rejected_.size())});
    const size_t shown = lists_all_ ? rejected_.size() : std::min(rejected_.size(), most_rows);
    for (const Json* point : std::span(rejected_).first(shown))
      table.add({values_text(point->at("values")), first_line(point->at("reason"))});
    std::string text = "\n" + table.text();
    if (shown < rejected_.size()) text += fmt::format("  and {} more; --all lists them\n", rejected_.size() - shown);
    const auto limited =
        std::ranges::count_if(rejected_, [](const Json* point) { return point->contains("needs_vmem_limit_mib"); });
    if (limited > 0) {
      text += fmt::format("The VMEM limit, not the chip's capacity, rules out {}; --set vmem_limit_mib=max lifts it.\n",
                          limited);
    }
    return text;
  }

  const Json& document_;
  const sweep::Criteria& criteria_;
  bool lists_all_;
  std::vector<std::string> keys_;
  std::vector<std::string> tuned_keys_;
  std::vector<Figure> figures_;
  Points timed_;  // the best first
  Points rejected_;
  std::map<std::string, Points> by_group_;
};

}  // namespace

std::string sweep_text(const Json& document, const sweep::Criteria& criteria, bool lists_all) {
  return SweepText(document, criteria, lists_all).text();
}

std::string advice_text(const Json& report) {
  const Json& advice = report.at("advice");
  if (advice.empty()) return "\nNo neighbouring tiling is faster. `tpusim sweep` tries them all.\n";
  Table table("lrrll");
  table.add_heading({"Advice", "gain", "time", "removes most from"});
  for (const Json& change : advice) {
    const Json& removes = change.at("removes");
    const std::string cause = removes.at("cause");
    const double share = removes.at("cycles").get<double>() / report.at("cycles_by_cause").at(cause).get<double>();
    std::vector<std::string> marks;
    if (change.at("tied") == true) marks.emplace_back("within the model's error");
    if (!change.at("upstream_refusals").empty()) marks.emplace_back("refused upstream");
    table.add({values_text(change.at("values")), format_ratio(change.at("gain"), 1), format_time(change.at("time_us")),
               fmt::format("{} (-{})", label_of(cause), format_share(share)), join(marks)});
  }
  return "\n" + table.text();
}

}  // namespace tpusim::cli
