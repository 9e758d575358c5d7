#include "studies/sweep/evaluator.hpp"

#include <new>

#include "studies/sweep/filter.hpp"
#include "studies/sweep/process.hpp"
#include "studies/sweep/workers.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {

namespace {

// For what befell a point but is no property of it: a crash, a time limit, a lack of memory.
Json mishap(const std::string& message) { return {{"error", {{"kind", "mishap"}, {"message", message}}}}; }

Json attempt(const std::function<Json(const Json&)>& work, const Json& values) {
  try {
    return work(values);
  } catch (const Error& error) {
    return error_document(error);
  } catch (const std::bad_alloc&) {
    return mishap("it ran out of memory; give --jobs a smaller number");
  } catch (const std::exception& error) {
    return mishap(fmt::format("internal error, a bug in tpusim: {}", error.what()));
  }
}

std::string one_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json pack(const Outline& outline) {
  return Json::array({outline.identity, outline.files, outline.program, outline.job, outline.notes, outline.rejection});
}

Outline unpack(Json packed) {
  if (!packed.is_array()) return {.rejection = std::move(packed)};
  return {packed[0], packed[1], packed[2], std::move(packed[3]), std::move(packed[4]), std::move(packed[5])};
}

bool is_report(const Json& result, const Criteria& criteria) {
  try {
    for (const Figure& figure : criteria.others) figure.of(result);
    return criteria.time.of(result).is_number() && criteria.space.of(result).is_number();
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

void check_result(const Json& result, const Criteria& criteria, const std::string& what) {
  const auto has_text = [&](const char* key) {
    return result["error"].contains(key) && result["error"][key].is_string();
  };
  if (result.contains("error") ? has_text("kind") && has_text("message") : is_report(result, criteria)) return;
  refuse("{} is {}; give what `tpusim run --timing-only --json` prints", what, excerpt(result));
}

Evaluator::Evaluator(Subject subject, Options options) : subject_(std::move(subject)), options_(std::move(options)) {
  if (options_.workers == 0) options_.workers = usable_cores();
  if (options_.folder) store_.emplace(*options_.folder);
}

void Evaluator::outline(const std::vector<Point*>& points) const {
  const Work work = [&](const Json& values) { return pack(subject_.outline(values)); };
  run_here("Compiling", points, options_.time_limit_s, work, [](Point& point, Json answer) {
    point.outline = unpack(std::move(answer));
    point.result = point.outline.rejection;
  });
}

void Evaluator::time(const std::vector<Point*>& points) {
  std::vector<Point*> waiting;
  size_t reused = 0;
  for (Point* point : points) {
    if (!point->result.is_null()) continue;
    point->result = recall(*point, "timed");
    if (point->result.is_null()) {
      waiting.push_back(point);
    } else {
      ++reused;
    }
  }
  if (reused > 0 && options_.reused) options_.reused(reused);

  const Take take = [&](Point& point, Json result) {
    remember(point, "timed", result);
    point.result = std::move(result);
  };
  if (options_.runner.empty()) {
    run_here("Timing", waiting, options_.time_limit_s, subject_.time, take);
  } else if (!waiting.empty()) {
    run_elsewhere(waiting, take);
  }
}

Json Evaluator::verify(const Point& point) {
  if (!options_.verify || !subject_.verify) return nullptr;
  Point again{point.values, point.outline, recall(point, "verified")};
  if (again.result.is_null()) {
    run_here("Verifying the best", {&again}, 0, subject_.verify, [&](Point& verified, Json result) {
      remember(verified, "verified", result);
      verified.result = std::move(result);
    });
  }
  return again.result;
}

void Evaluator::run_here(std::string_view activity, const std::vector<Point*>& points, double time_limit_s,
                         const Work& work, const Take& take) const {
  size_t done = 0;
  const auto finish = [&](size_t task, Json result) {
    take(*points[task], std::move(result));
    show_progress(activity, ++done, points.size());
  };
  show_progress(activity, 0, points.size());
  run_in_workers({.count = points.size(),
                  .time_limit_s = time_limit_s,
                  .work = [&](size_t task) { return one_line(attempt(work, points[task]->values)); },
                  .answered = [&](size_t task, const std::string& answer) { finish(task, Json::parse(answer)); },
                  .lost = [&](size_t task, const std::string& reason) { finish(task, mishap(reason)); }},
                 options_.workers);
}

void Evaluator::run_elsewhere(const std::vector<Point*>& points, const Take& take) const {
  std::string requests;
  for (size_t id = 0; id < points.size(); ++id)
    requests += one_line({{"id", id}, {"job", points[id]->outline.job}}) + "\n";

  size_t done = 0;
  show_progress("Timing", 0, points.size());
  const std::string end = run_filter(options_.runner, requests, [&](const std::string& line) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) return;
    Json reply = Json::parse(line, nullptr, false);
    if (!reply.contains("id") || !reply["id"].is_number_unsigned() || !reply.contains("result")) {
      refuse(R"(the runner wrote {}; it must write only lines like {{"id": 0, "result": ...}})", excerpt(line));
    }
    const size_t id = reply["id"];
    if (id >= points.size() || !points[id]->result.is_null())
      refuse("the runner answered for the id {}, which awaits no answer", id);
    Json& result = reply["result"];
    check_result(result, criteria(), fmt::format("the runner's result for the id {}", id));
    if (const Json version = result.value("version", Json(TPUSIM_VERSION)); version != TPUSIM_VERSION)
      refuse("the runner uses tpusim {}; give it {}, as here", excerpt(version), TPUSIM_VERSION);
    take(*points[id], std::move(result));
    show_progress("Timing", ++done, points.size());
  });
  if (done < points.size()) {
    refuse("the runner {} after {} of {} points; {}", end, done, points.size(),
           store_ ? "the same command resumes" : "with --out, the same command would resume");
  }
}

void Evaluator::show_progress(std::string_view activity, size_t done, size_t total) const {
  if (options_.progress)
    options_.progress(
        {std::string(activity), "", static_cast<int64_t>(total), static_cast<int64_t>(done), done == total});
}

Json Evaluator::recall(const Point& point, const std::string& kind) {
  if (!store_) return nullptr;
  const auto text = store_->find(store_->key_of(kind + point.outline.identity, point.outline.files));
  Json result = Json::parse(text.value_or(""), nullptr, false);
  if (!is_report(result, criteria())) return nullptr;
  // The same files may have had other names then.
  if (!point.outline.job.is_null()) result["job"].update(point.outline.job, /*merge_objects=*/true);
  return result;
}

// Errors are not kept, since their cause may have passed by the next run.
void Evaluator::remember(const Point& point, const std::string& kind, const Json& result) {
  if (!store_ || result.contains("error")) return;
  store_->keep(store_->key_of(kind + point.outline.identity, point.outline.files), one_line(result));
}

std::vector<Point> points_with(std::vector<Json> values) {
  std::vector<Point> points(values.size());
  for (size_t index = 0; index < values.size(); ++index) points[index].values = std::move(values[index]);
  return points;
}

std::vector<Point*> each_of(std::vector<Point>& points, std::vector<Point*> others) {
  for (Point& point : points) others.push_back(&point);
  return others;
}

}  // namespace tpusim::sweep
