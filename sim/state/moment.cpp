#include "sim/state/moment.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace tpusim::sim {

std::string describe_moment(const Program& program, const Stage& stage, const Moment& at) {
  std::vector<std::string> indices;
  for (size_t i = 0; i < at.step.size(); ++i) indices.push_back(fmt::format("{}={}", stage.grid[i].name, at.step[i]));
  std::vector<std::string> facts;
  if (program.stages.size() > 1) facts.push_back("stage " + stage.name);
  if (!indices.empty()) facts.push_back("grid step (" + join(indices) + ")");
  if (indices.empty() && !stage.grid.empty()) facts.emplace_back("the start of the grid");
  if (stage.cores > 1) facts.push_back(fmt::format("core {}", at.core));
  facts.push_back(fmt::format("cycle {}", at.cycle()));
  return join(facts);
}

std::string in_context(const Program& program, const Stage& stage, const Moment& at, const std::string& message) {
  std::string line = program.describe(stage.code[at.position].source);
  if (line.empty()) line = fmt::format("instruction {}", at.position);
  return fmt::format("{}: {}\n  at {}", line, message, describe_moment(program, stage, at));
}

}  // namespace tpusim::sim
