#include "driver/report/outline.hpp"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>

#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace tpusim::driver {
namespace {

Json read_without_events(std::istream& stream, const std::string& name) {
  constexpr int any_depth = std::numeric_limits<int>::max();
  int deepest_kept = any_depth;
  bool has_key = false;
  const auto keeps = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::key && depth <= deepest_kept) {
      has_key = true;
      deepest_kept = parsed == "traceEvents" ? depth : any_depth;
    } else if (event == Json::parse_event_t::array_end && depth == deepest_kept) {
      deepest_kept = any_depth;
    }
    return depth <= deepest_kept;
  };
  try {
    return Json::parse(stream, keeps);
  } catch (const Json::exception&) {
    if (!has_key) refuse("{} is not JSON; give a report, trace or sweep that tpusim wrote", name);
    refuse("{} is cut short or damaged; write it again", name);
  }
}

// viz/src/data/outline.ts explains the notation. Both arguments must outlive it.
class OutlineCheck {
 public:
  OutlineCheck(const Json& outlines, const std::string& file) : outlines_(outlines), file_(file) {}

  void check(const Json& value, const Json& outline, const std::string& path) const {
    if (outline.is_string()) return check_named(value, outline.get<std::string>(), path);
    require(value.type() == outline.type(), outline.is_array() ? "list" : "object", path);
    if (outline.is_object()) return check_fields(value, outline, path);
    if (outline.empty()) return;
    for (size_t i = 0; i < value.size(); ++i) check(value[i], outline[0], fmt::format("{}[{}]", path, i));
  }

 private:
  void require(bool holds, std::string_view type, const std::string& path) const {
    if (!holds) refuse("{} is not whole: it lacks the {} {}; write it again", file_, type, path);
  }

  void check_named(const Json& value, const std::string& name, const std::string& path) const {
    if (name.ends_with('?')) {
      if (!value.is_null()) check_named(value, name.substr(0, name.size() - 1), path);
    } else if (name == "result") {
      check_named(value, value.contains("step_ms") ? "model" : "report", path);
    } else if (outlines_.contains(name)) {
      check(value, outlines_[name], path);
    } else {
      require(value.type_name() == name, name, path);
    }
  }

  void check_fields(const Json& object, const Json& outline, const std::string& path) const {
    const Json absent;
    for (const auto& [key, field] : outline.items()) {
      const std::string name = key.substr(0, key.find('?'));
      const Json& value = object.contains(name) ? object[name] : absent;
      if (key == "...") {
        check(object, field, path);
      } else if (name == key || !value.is_null()) {
        check(value, field, path.empty() ? name : fmt::format("{}.{}", path, name));
      }
    }
  }

  const Json& outlines_;
  const std::string& file_;
};

// `marks` has, for each kind, the key that gives away a document that does not state its kind.
std::string document_kind(const Json& document, const Json& marks, const std::string& name) {
  for (const auto& [kind, mark] : marks.items()) {
    const bool is_kind =
        document.contains("kind") ? document["kind"] == kind : document.contains(mark.get<std::string>());
    if (is_kind && (kind == "trace" || document.contains("format"))) return kind;
  }
  refuse("{} is not a report, trace, sweep or comparison; for a job, use `tpusim run JOB --html FILE`", name);
}

}  // namespace

void check_document(std::istream& stream, const std::string& name) {
  const Json document = read_without_events(stream, name);
  const Json rules = Json::parse(find_embedded("viz/src/data/outlines.json").value_or(""));
  const std::string kind = document_kind(document, rules["marks"], name);
  if (kind == "trace") {
    const Json::json_pointer format("/metadata/tpusim_trace");
    if (!document.contains(format)) refuse("{} is a trace from another program; Perfetto can open it", name);
    check_format(document[format], name + ": tpusim_trace");
  } else {
    check_format(document["format"], name + ": format");
  }
  OutlineCheck(rules["outlines"], name).check(document, kind, "");
}

}  // namespace tpusim::driver
