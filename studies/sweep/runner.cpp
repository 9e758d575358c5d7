#include "studies/sweep/runner.hpp"

#include <iostream>

#include "studies/sweep/filter.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::sweep {
namespace {

std::vector<std::string> requests_for(const std::vector<Point*>& points, double time_limit_s) {
  std::vector<std::string> requests;
  requests.reserve(points.size());
  for (const Point* point : points) {
    requests.push_back(one_line({{"id", requests.size()},
                                 {"time_limit_s", time_limit_s},
                                 {"files", driver::to_json(point->prepared.files)},
                                 {"job", point->prepared.job.unpack()}}));
  }
  return requests;
}

// Gives the id of the point that the line answers for.
std::pair<size_t, Result> read_reply(const std::string& line, const std::vector<Point*>& points,
                                     const Criteria& criteria) {
  const Json reply = Json::parse(line, nullptr, false);
  if (!reply.contains("id") && reply.contains("error"))
    refuse("{}", std::get<Failure>(require_result(reply, criteria, "the runner's error")).message);
  if (!reply.contains("id") || !reply["id"].is_number_unsigned() || !reply.contains("result")) {
    refuse(R"(the runner wrote {}; it must write only lines like {{"id": 0, "result": ...}})", excerpt(line));
  }
  const size_t id = reply["id"];
  if (id >= points.size() || points[id]->has_result())
    refuse("the runner answered for the id {}, which awaits no answer", id);
  Result result = require_result(reply["result"], criteria, fmt::format("the runner's result for the id {}", id));
  if (const Json version = reply["result"].value("version", Json(TPUSIM_VERSION)); version != TPUSIM_VERSION)
    refuse("the runner uses tpusim {}; give it {}, as here", excerpt(version), TPUSIM_VERSION);
  return {id, std::move(result)};
}

}  // namespace

std::optional<std::string> time_with_runner(const std::vector<std::string>& command, const std::vector<Point*>& points,
                                            double time_limit_s, const Criteria& criteria,
                                            const std::function<void(Point&, Result)>& take) {
  size_t done = 0;
  const auto take_line = [&](const std::string& line) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) return;
    auto [id, result] = read_reply(line, points, criteria);
    take(*points[id], std::move(result));
    ++done;
  };

  std::string end = "stopped";
  if (command == parent_runner) {
    std::cout << '[' << join(requests_for(points, time_limit_s), ",") << "]\n" << std::flush;
    for (std::string line; done < points.size() && std::getline(std::cin, line);) take_line(line);
  } else {
    end = run_filter(command, join(requests_for(points, time_limit_s), "\n") + "\n", take_line);
  }
  if (done == points.size()) return std::nullopt;
  return fmt::format("the runner {} after {} of {} points", end, done, points.size());
}

}  // namespace tpusim::sweep
