#include "studies/sweep/evaluator.hpp"

#include <new>

#include "studies/sweep/interruption.hpp"
#include "studies/sweep/process.hpp"
#include "studies/sweep/runner.hpp"
#include "studies/sweep/workers.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace tpusim::sweep {
namespace {

Json document_of(const Failure& failure) { return {{"error", {{"kind", failure.kind}, {"message", failure.message}}}}; }

Json attempt(const std::function<Json(const Point&)>& work, const Point& point) {
  try {
    return work(point);
  } catch (const Error& error) {
    return error_document(error);
  } catch (const std::bad_alloc&) {
    return document_of(mishap("it ran out of memory; give --jobs a smaller number"));
  } catch (const std::exception& error) {
    return document_of(mishap(fmt::format("internal error, a bug in tpusim: {}", error.what())));
  }
}

// message_of() and prepared_from() carry a Prepared out of a worker process. A rejection goes as in an error document.
Json message_of(const Prepared& prepared) {
  Json message{{"identity", prepared.identity},
               {"program", prepared.program},
               {"files", driver::to_json(prepared.files)},
               {"job", prepared.job.unpack()},
               {"paste", to_json(prepared.paste_lines)},
               {"refusals", prepared.upstream_refusals},
               {"clamped", prepared.clamped}};
  if (prepared.needs_vmem_limit_mib) message["needs"] = *prepared.needs_vmem_limit_mib;
  if (Json schedule = prepared.schedule.unpack(); !schedule.is_null()) message["schedule"] = std::move(schedule);
  if (prepared.rejection) message.update(document_of(*prepared.rejection));
  return message;
}

Prepared prepared_from(const Json& message) {
  Prepared prepared;
  if (message.contains("error")) prepared.rejection = Failure{message["error"]["kind"], message["error"]["message"]};
  if (!message.contains("identity")) return prepared;
  message["identity"].get_to(prepared.identity);
  message["program"].get_to(prepared.program);
  for (const Json& file : message["files"]) prepared.files.push_back({file["path"], file["header_only"]});
  prepared.job = PackedJson(message["job"]);
  for (const Json& line : message["paste"]) prepared.paste_lines.push_back({line["label"], line["text"]});
  message["refusals"].get_to(prepared.upstream_refusals);
  message["clamped"].get_to(prepared.clamped);
  if (message.contains("needs")) prepared.needs_vmem_limit_mib = message["needs"].get<int64_t>();
  if (message.contains("schedule") && !prepared.rejection) prepared.schedule = PackedJson(message["schedule"]);
  return prepared;
}

}  // namespace

Evaluator::Evaluator(Workload workload, Options options)
    : workload_(std::move(workload)), options_(std::move(options)) {
  if (options_.workers == 0) options_.workers = usable_cores();
  if (options_.folder) store_.emplace(*options_.folder);
}

void Evaluator::prepare(const std::vector<Point*>& points) const {
  const Task work = [&](const Point& point) { return message_of(workload_.prepare(point.values)); };
  run_here("Compiling", points, work, [](Point& point, const Json& message) {
    point.prepared = prepared_from(message);
    if (point.prepared.rejection) point.result = *point.prepared.rejection;
  });
}

void Evaluator::time(const std::vector<Point*>& points) {
  if (is_interrupted()) return;
  std::vector<Point*> waiting;
  size_t reused = 0;
  for (Point* point : points) {
    if (point->has_result()) continue;
    point->result = recall(*point, "timed");
    if (point->has_result()) {
      ++reused;
    } else {
      waiting.push_back(point);
    }
  }
  if (reused > 0 && options_.reused) options_.reused(reused);

  if (options_.runner.empty()) {
    run_here("Timing", waiting, workload_.time, [&](Point& point, const Json& answer) {
      settle(point, "timed", require_result(answer, criteria(), "a point's result"));
    });
  } else if (!waiting.empty()) {
    run_elsewhere(waiting);
  }
}

Result Evaluator::verify(const Point& point, const Work& run) {
  Point again{point.values, point.prepared, recall(point, "verified")};
  if (again.has_result()) return again.result;
  const Task work = [&](const Point& each) { return run(each.values); };
  run_here("Verifying the best", {&again}, work, [&](Point& verified, const Json& answer) {
    settle(verified, "verified", require_result(answer, criteria(), "a point's result"));
  });
  return again.result;
}

void Evaluator::run_here(const std::string& activity, const std::vector<Point*>& points, const Task& work,
                         const Take& take) const {
  Phase phase(options_.progress, activity, std::ssize(points));
  const auto finish = [&](size_t task, const Json& answer) {
    take(*points[task], answer);
    phase.advance();
  };
  run_in_workers({.count = points.size(),
                  .time_limit_s = options_.time_limit_s,
                  .work = [&](size_t task) { return one_line(attempt(work, *points[task])); },
                  .answered = [&](size_t task, const std::string& answer) { finish(task, Json::parse(answer)); },
                  .lost = [&](size_t task, const std::string& reason) { finish(task, document_of(mishap(reason))); }},
                 options_.workers);
}

void Evaluator::run_elsewhere(const std::vector<Point*>& points) {
  Phase phase(options_.progress, "Timing", std::ssize(points));
  const std::optional<std::string> shortfall =
      time_with_runner(options_.runner, points, options_.time_limit_s, criteria(), [&](Point& point, Result result) {
        settle(point, "timed", std::move(result));
        phase.advance();
      });
  if (shortfall && !is_interrupted())
    refuse("{}; {}", *shortfall, store_ ? "the same command resumes" : "with --out, the same command would resume");
}

Result Evaluator::recall(const Point& point, std::string_view phase) {
  if (!store_) return {};
  const std::optional<std::string> text = store_->find(store_->key_of(phase, point.prepared));
  Json report = Json::parse(text.value_or(""), nullptr, false);
  if (!report.contains("job") || !report["job"].is_object()) return {};
  // The store knows files by their contents, so the stored report may name them by other paths.
  report["job"].update(point.prepared.job.unpack(), /*merge_objects=*/true);
  return read_result(report, criteria());
}

// Failures are not stored, since their cause may have passed by the next run.
void Evaluator::settle(Point& point, std::string_view phase, Result result) {
  point.result = std::move(result);
  point.prepared.schedule = {};
  if (store_ && point.is_ok())
    store_->keep(store_->key_of(phase, point.prepared), one_line(point.timed().report.unpack()));
}

}  // namespace tpusim::sweep
