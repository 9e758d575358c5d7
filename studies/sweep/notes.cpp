#include "studies/sweep/notes.hpp"

#include <algorithm>
#include <cmath>

#include "studies/transformer/report.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::sweep {
namespace {

using Level = Note::Level;

std::string time_text(const Point& point, const Criteria& criteria) {
  return figure_text(criteria.time(), point.timed().time);
}

Note refusal_note(const Group& group, const Ranking& ranking) {
  const Point& best = ranking.points[group.ranked.front()];
  std::string instead = "It accepts no point of this sweep.";
  if (group.best_upstream) {
    instead = fmt::format("The best that it accepts takes {}.",
                          time_text(ranking.points[*group.best_upstream], ranking.criteria));
  }
  return {"refused", Level::caution,
          fmt::format("Upstream would refuse it: {}. {}", join(best.prepared.upstream_refusals, "; "), instead)};
}

Note tie_note(const Timed& best) {
  return {"ties", Level::info,
          fmt::format("Tied points are within {} of the best, {}.", format_share(best.error()),
                      best.measured_error ? "which is the model's error" : "a margin that no measurement backs")};
}

// Why nothing was verified, from the report's own note if it has one.
std::string unverified_text(const Json& report) {
  for (const Json& note : report.value("notes", Json())) {
    if (note.is_object() && note.value("kind", Json()) == "unverified") return value_text(note.value("text", Json()));
  }
  return "Not verified";
}

}  // namespace

std::string short_name(const std::string& key) {
  const bool is_setting = key.starts_with("tiling.") || key.starts_with("shape.") || key.starts_with("params.");
  return is_setting ? key.substr(key.find('.') + 1) : key;
}

std::string value_text(const Json& value) { return value.is_string() ? value.get<std::string>() : one_line(value); }

std::string values_text(const Json& values) {
  std::vector<std::string> words;
  for (const auto& [key, value] : values.items()) words.push_back(short_name(key) + "=" + value_text(value));
  return join(words, " ");
}

std::string figure_text(const Figure& figure, const Json& value) {
  if (!value.is_number()) return value_text(value);
  switch (figure.form) {
    case Figure::Form::microseconds: return format_time(value);
    case Figure::Form::milliseconds: return format_time(1e3 * value.get<double>());
    case Figure::Form::bytes: return format_bytes(value);
    case Figure::Form::share: return format_share(value);
    case Figure::Form::price: return transformer::format_price(value);
    default: return format_count(std::llround(value.get<double>()));
  }
}

std::string headline_of(const Ranking& ranking) {
  const Point& best = ranking.best_point();
  std::string score = time_text(best, ranking.criteria);
  if (const auto& merit = ranking.criteria.merit)
    score = fmt::format("{} {} in {}", figure_text(*merit, best.timed().merit), merit->heading, score);
  const auto count = std::ranges::count_if(ranking.points, &Point::is_ok);
  return fmt::format("Best of {} point{}: {}, at {}", count, count == 1 ? "" : "s", score, values_text(best.values));
}

std::vector<Note> notes_on(const Ranking& ranking) {
  std::vector<Note> notes;
  if (const std::optional<double>& gain = ranking.best_point().standing.gain) {
    notes.push_back(
        {"gain", Level::info,
         fmt::format("{} the speed of the job's own {}", format_ratio(*gain, 1), ranking.criteria.tuned_noun)});
  }
  if (ranking.best_point().timed().is_too_slow)
    notes.push_back({"too_slow", Level::caution, "No point is within max_step_ms, so the best is the fastest."});
  if (!ranking.is_complete) {
    notes.push_back({"incomplete", Level::caution, "Interrupted: this ranks only the points that were timed."});
  }
  const auto limited = std::ranges::count_if(
      ranking.points, [](const Point& point) { return point.prepared.needs_vmem_limit_mib.has_value(); });
  if (limited > 0) {
    notes.push_back({"vmem_limit", Level::info,
                     fmt::format("The VMEM limit, not the chip's capacity, rules out {} point{}; "
                                 "--set vmem_limit_mib=max lifts it.",
                                 limited, limited == 1 ? "" : "s")});
  }
  return notes;
}

std::vector<Note> notes_on(const Group& group, const Ranking& ranking) {
  if (group.ranked.empty()) return {};
  std::vector<Note> notes;
  const Point& best = ranking.points[group.ranked.front()];
  if (!best.prepared.upstream_refusals.empty()) notes.push_back(refusal_note(group, ranking));
  for (const auto& [key, size] : best.prepared.clamped) {
    notes.push_back({"clamped", Level::info,
                     fmt::format("{}={} is more than there is to cut into blocks, so it runs as {}.", short_name(key),
                                 value_text(best.values.at(key)), size)});
  }
  if (group.ranked.size() > 1 && ranking.points[group.ranked[1]].standing.tied) notes.push_back(tie_note(best.timed()));
  return notes;
}

Verdict verdict_on_best(const Ranking& ranking) {
  const Json report = ranking.best_point().timed().report.unpack();
  Verdict verdict;
  for (const Json& warning : report.value("warnings", Json()))
    verdict.notes.push_back({"warning", Level::caution, value_text(warning)});

  const auto conclude = [&](Level level, const std::string& text) {
    verdict.is_verified = level == Level::good;
    verdict.is_wrong = level == Level::bad;
    verdict.notes.push_back({"verification", level, text});
  };
  if (const auto& error = ranking.verification_error) {
    const bool faults = error->kind == "fault";
    conclude(faults ? Level::bad : Level::caution,
             fmt::format("{}: {}", faults ? "WRONG with values" : "Not verified", error->message));
  } else if (const Json found = report.value("verification", Json()); found.is_object()) {
    const bool passed = found.value("passed", Json()) == true;
    std::string text = value_text(found.value("text", Json(passed ? "Verified" : "WRONG")));
    for (const Json& pattern : found.value("patterns", Json())) text += "\n  " + value_text(pattern);
    conclude(passed ? Level::good : Level::bad, text);
  } else if (report.contains("verification")) {
    conclude(Level::caution, unverified_text(report));
  }
  return verdict;
}

}  // namespace tpusim::sweep
