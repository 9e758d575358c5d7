// What an export has to tell about a kernel, each by its source line.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "support/error.hpp"

namespace tpusim::exporter {

class Findings {
 public:
  // The program must outlive it.
  explicit Findings(const Program& program) : program_(program) {}

  template <typename... Args>
  [[noreturn]] void refuse_at(SourceLine source, fmt::format_string<Args...> message, Args&&... args) const {
    refuse("{}: {}", program_.describe(source), fmt::format(message, std::forward<Args>(args)...));
  }

  // Where the module behaves otherwise than the simulation did. Only the first line with each message is kept.
  void warn_at(SourceLine source, const std::string& message) {
    if (std::ranges::none_of(warnings_, [&](const std::string& known) { return known.ends_with(message); }))
      warnings_.push_back(fmt::format("{}: {}", program_.describe(source), message));
  }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  const Program& program_;
  std::vector<std::string> warnings_;
};

}  // namespace tpusim::exporter
