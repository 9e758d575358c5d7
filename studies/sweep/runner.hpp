// Has another program time points. docs/sweeps.md gives the lines that pass between the two.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "studies/sweep/point.hpp"

namespace tpusim::sweep {

// As a runner's command, it stands for the program that started this one.
inline const std::vector<std::string> parent_runner{"-"};

// Calls `take` with each point's report or error as it comes. If the runner leaves some out, returns why, in words.
std::optional<std::string> time_with_runner(const std::vector<std::string>& command, const std::vector<Point*>& points,
                                            double time_limit_s, const Criteria& criteria,
                                            const std::function<void(Point&, Result)>& take);

}  // namespace tpusim::sweep
