// One combination of a sweep's values, and what became of it.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "driver/job/job_files.hpp"
#include "studies/sweep/criteria.hpp"
#include "support/packed_json.hpp"

namespace tpusim::sweep {

// Why a point has no report. It holds what an error document does.
struct Failure {
  std::string kind;
  std::string message;
};

Failure failure_of(const Error& error);
// For what befell a point but is no property of it: a crash, a time limit, a lack of memory.
Failure mishap(std::string message);

// A point's report, and the figures from it that compare the point with others.
struct Timed {
  double time = 0;
  double space = 0;
  double merit = 0;
  bool is_too_slow = false;              // for the longest step that a model file allows
  std::vector<Json> figures;             // one for each of the criteria's
  std::optional<double> measured_error;  // the model's median error on real chips, for runs like this one
  PackedJson report;

  // The share by which the time may be off.
  [[nodiscard]] double error() const { return measured_error.value_or(0.05); }
};

using Result = std::variant<std::monostate, Timed, Failure>;

// Of a report or an error document. Empty for anything else.
Result read_result(const Json& document, const Criteria& criteria);
// The same for a document from outside, which is refused if it is neither.
Result require_result(const Json& document, const Criteria& criteria, const std::string& what);

struct PasteLine {
  std::string label;  // "For JAX"
  std::string text;
};

// A list of `label` and `text`.
Json to_json(const std::vector<PasteLine>& lines);

// What compiling a point tells, before it is timed.
struct Prepared {
  std::string identity;  // a digest of all that the result depends on, but for the contents of `files`
  std::string program;   // a digest that points share when they would run alike; "" if unknown
  std::vector<driver::JobFile> files;
  PackedJson job;  // with every default filled in, as its report will have it
  std::vector<PasteLine> paste_lines;
  std::vector<std::string> upstream_refusals;
  std::map<std::string, int64_t> clamped;       // swept keys that exceed their dimension, and the size that they run at
  std::optional<int64_t> needs_vmem_limit_mib;  // if the VMEM limit rules it out, and the chip's capacity would not
  std::optional<Failure> rejection;             // if it cannot run
  PackedJson schedule;                          // a text from pack_schedule(), until the point is timed; or null

  // The first line to paste, or "".
  [[nodiscard]] std::string upstream_call() const { return paste_lines.empty() ? "" : paste_lines.front().text; }
};

// How it compares with the others of its group.
struct Standing {
  std::optional<double> gain;  // over the job's own settings
  bool pareto = false;
  bool tied = false;
};

enum class Status : uint8_t { ok, invalid, does_not_fit, failed };
std::string_view name(Status status);

struct Point {
  Json values = Json::object();  // by dotted key
  Prepared prepared;
  Result result;
  Standing standing;

  [[nodiscard]] bool has_result() const { return result.index() != 0; }
  [[nodiscard]] bool is_ok() const { return std::holds_alternative<Timed>(result); }
  [[nodiscard]] bool is_rejected() const { return std::holds_alternative<Failure>(result); }
  [[nodiscard]] const Timed& timed() const { return std::get<Timed>(result); }
  [[nodiscard]] const Failure& failure() const { return std::get<Failure>(result); }
  [[nodiscard]] Status status() const;
};

// The faster; of equals, the smaller. A point that did not run comes after all others.
bool is_better(const Point& a, const Point& b);

std::vector<Point> points_with(std::vector<Json> values);
// Appends the address of each.
std::vector<Point*> each_of(std::vector<Point>& points, std::vector<Point*> others = {});

}  // namespace tpusim::sweep
