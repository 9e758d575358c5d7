// What a user sees of a kernel that is written in a test: its printed lines, its warnings and its error.
#pragma once

#include <string>
#include <vector>

#include "harness/run.hpp"
#include "support/error.hpp"

namespace tpusim::testing {

struct Outcome : sim::Listener {
  int status = 0;  // as the executable's
  std::string error;
  std::string output;  // the printed lines, joined by " | "
  std::vector<std::string> warnings;

  [[nodiscard]] bool follows_details() const override { return false; }
  void printed(const std::string& line) override { output += (output.empty() ? "" : " | ") + line; }
  void warned(const Warning& warning) override { warnings.push_back(warning.text()); }
};

inline Outcome outcome_of(const driver::Job& job, const sim::Options& options = {}) {
  Outcome outcome;
  try {
    run_job(job, {.simulation = options, .listeners = {&outcome}});
  } catch (const Error& error) {
    outcome.status = static_cast<int>(error.kind());
    outcome.error = error.what();
  }
  return outcome;
}

// Puts statements under a heading, which is line 1. They may be indented as a whole, and begin with a line break.
inline std::string with_body(const std::string& heading, const std::string& body) {
  if (body.starts_with('\n')) return heading + body;
  std::string source = heading + "\n    ";
  for (const char letter : body) source += letter == '\n' ? "\n    " : std::string(1, letter);
  return source;
}

}  // namespace tpusim::testing
