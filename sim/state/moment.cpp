#include "sim/state/moment.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace tpusim::sim {

std::string describe_core(const Program& program, const Stage& stage, int core) {
  std::string on_chip = fmt::format("core {}", within_chip(core));
  if (program.chips() == 1) return on_chip;
  return fmt::format("{}chip {}", stage.cores > 1 ? on_chip + " of " : "", chip_of(core));
}

std::string describe_line(const Program& program, const Stage& stage, int position) {
  const std::string line = program.describe(stage.code[position].source);
  return line.empty() ? fmt::format("instruction {}", position) : line;
}

std::string describe_moment(const Program& program, const Stage& stage, const Moment& at) {
  std::vector<std::string> indices;
  for (size_t i = 0; i < at.step.size(); ++i) indices.push_back(fmt::format("{}={}", stage.grid[i].name, at.step[i]));
  std::vector<std::string> facts;
  if (program.stages.size() > 1) facts.push_back("stage " + stage.name);
  if (!indices.empty()) facts.push_back("grid step (" + join(indices) + ")");
  if (indices.empty() && !stage.grid.empty()) facts.emplace_back("the start of the grid");
  if (program.chips() > 1 || stage.cores > 1) facts.push_back(describe_core(program, stage, at.core));
  facts.push_back(fmt::format("cycle {}", at.cycle()));
  return join(facts);
}

std::string in_context(const Program& program, const Stage& stage, const Moment& at, const std::string& message) {
  return fmt::format("{}: {}\n  at {}", describe_line(program, stage, at.position), message,
                     describe_moment(program, stage, at));
}

}  // namespace tpusim::sim
