// What a sweep needs to know about the thing that it varies. Everything else is the same for kernels and models.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::sweep {

// One figure of a point's report, as tables and CSV files show it.
struct Figure {
  enum class Form : uint8_t { microseconds, milliseconds, bytes, share, number, word };

  std::string name;     // of its CSV column
  std::string heading;  // in the terminal; "" leaves it out there
  Form form = Form::number;
  std::function<Json(const Json& report)> of;
};

// The figure at a JSON pointer: "/vmem/used_bytes".
inline std::function<Json(const Json&)> figure_at(const char* pointer) {
  return [place = Json::json_pointer(pointer)](const Json& report) { return report.at(place); };
}

struct Criteria {
  Figure time;   // ranks the points
  Figure space;  // with time, gives the Pareto front
  std::vector<Figure> others;
  // If set, the highest is the best of all the groups. Time would just pick the one with the least work.
  std::optional<Figure> merit;
  // Points that differ only in tuned keys do the same work, and so compete in one group.
  std::function<bool(const std::string& key)> is_tuned;
};

// What is known of a point without timing it.
struct Outline {
  std::string identity;            // a digest of all that the result depends on, but for the contents of `files`
  std::vector<std::string> files;  // that the point reads
  std::string program;             // a digest that points share when they would run alike; "" if unknown
  Json job;                        // with every default filled in, as its report will have it
  Json notes = Json::object();     // further fields of the point
  Json rejection;                  // an error document, if the point cannot run
};

// Each function takes the values of one point, runs in a worker process, and may throw an Error.
struct Subject {
  Criteria criteria;
  std::function<Outline(const Json& values)> outline;
  std::function<Json(const Json& values)> time;    // gives a report
  std::function<Json(const Json& values)> verify;  // the same, with its `verification`; empty if there is none
};

struct Point {
  Json values = Json::object();  // by dotted key
  Outline outline;
  Json result;  // a report or an error document; null until it is known

  [[nodiscard]] bool is_rejected() const { return result.contains("error"); }
  [[nodiscard]] bool is_ok() const { return !result.is_null() && !is_rejected(); }
};

}  // namespace tpusim::sweep
