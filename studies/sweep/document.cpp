#include "studies/sweep/document.hpp"

#include "studies/sweep/notes.hpp"

namespace tpusim::sweep {
namespace {

Json point_json(const Point& point, const Ranking& ranking) {
  const auto& [gain, pareto, tied] = point.standing;
  const Prepared& prepared = point.prepared;
  Json object{{"values", point.values}, {"status", name(point.status())}};
  if (point.is_rejected()) object["reason"] = point.failure().message;
  object["gain"] = gain ? Json(*gain) : Json();
  object["pareto"] = pareto;
  object["tied"] = tied;
  object["upstream_refusals"] = prepared.upstream_refusals;
  if (!prepared.paste_lines.empty()) {
    object["upstream_call"] = prepared.upstream_call();
    object["paste_lines"] = to_json(prepared.paste_lines);
  }
  if (!prepared.clamped.empty()) object["clamped"] = prepared.clamped;
  if (prepared.needs_vmem_limit_mib) object["needs_vmem_limit_mib"] = *prepared.needs_vmem_limit_mib;
  if (const auto& error = ranking.verification_error; error && &point == &ranking.best_point())
    object["verification_error"] = {{"kind", error->kind}, {"message", error->message}};
  if (point.is_ok()) object["report"] = point.timed().report.unpack();
  return object;
}

Json group_json(const Group& group, const Ranking& ranking) {
  const Point* accepted = group.best_upstream ? &ranking.points[*group.best_upstream] : nullptr;
  return {{"values", group.values},
          {"paste", accepted != nullptr ? Json(accepted->prepared.upstream_call()) : Json()},
          {"notes", driver::to_json(notes_on(group, ranking))},
          {"best", group.ranked.empty() ? Json() : point_json(ranking.points[group.ranked.front()], ranking)},
          {"best_upstream", accepted != nullptr ? point_json(*accepted, ranking) : Json()},
          {"baseline", group.baseline ? point_json(*group.baseline, ranking) : Json()}};
}

// The value as JSON text, for a place in a document that is indented by `indent` spaces.
std::string nested_text(const Json& value, Layout layout, size_t indent) {
  if (layout == Layout::compact) return one_line(value);
  const std::string flush_left = write_json(value);
  std::string text;
  for (const char letter : std::string_view(flush_left).substr(0, flush_left.size() - 1)) {
    text += letter;
    if (letter == '\n') text.append(indent, ' ');
  }
  return text;
}

}  // namespace

void write_document(const Ranking& ranking, Layout layout, const std::function<void(std::string_view)>& write) {
  const Verdict verdict = verdict_on_best(ranking);
  std::vector<Note> notes = notes_on(ranking);
  notes.insert(notes.end(), verdict.notes.begin(), verdict.notes.end());
  const Json head{{"format", 1},
                  {"kind", "sweep"},
                  {"version", TPUSIM_VERSION},
                  {"headline", headline_of(ranking)},
                  {"ranked_by", ranking.criteria.merit.value_or(ranking.criteria.time()).name},
                  {"verified", verdict.is_verified},
                  {"notes", driver::to_json(notes)},
                  {"best", point_json(ranking.best_point(), ranking)}};

  const auto write_list = [&](const auto& items, const auto& item_json) {
    for (const auto& item : items) {
      write(&item == &items.front() ? "[\n    " : ",\n    ");
      write(nested_text(item_json(item, ranking), layout, 4));
    }
    write("\n  ]");
  };
  write("{\n");
  for (const auto& [key, value] : head.items())
    write(fmt::format("  \"{}\": {},\n", key, nested_text(value, layout, 2)));
  write("  \"groups\": ");
  write_list(ranking.groups, group_json);
  write(",\n  \"points\": ");
  write_list(ranking.points, point_json);
  write("\n}\n");
}

}  // namespace tpusim::sweep
