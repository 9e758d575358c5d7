// What a run shows while it goes: the kernel's prints and warnings.
#pragma once

#include <string>

#include "cli/text/progress_bar.hpp"
#include "sim/events.hpp"

namespace tpusim::cli {

class ConsoleListener final : public sim::Listener {
 public:
  // `bar` makes way for each line, and must outlive this. With `keeps_stdout_clean`, prints go to standard error.
  ConsoleListener(ProgressBar& bar, bool keeps_stdout_clean) : bar_(bar), keeps_stdout_clean_(keeps_stdout_clean) {}

  [[nodiscard]] bool follows_details() const override { return false; }
  void printed(const std::string& line) override;
  void warned(const Warning& warning) override;

 private:
  ProgressBar& bar_;
  bool keeps_stdout_clean_;
};

}  // namespace tpusim::cli
