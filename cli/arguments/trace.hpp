// The flags that record a run, or write a page.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments/command.hpp"
#include "driver/report/recorder.hpp"

namespace tpusim::cli {

inline Flag html_flag(const std::string& what) {
  return {"html", "FILE", "write " + what + " as a page for a browser"};
}

// `flags`, then --html, --trace and those that choose what is recorded.
std::vector<Flag> with_trace_flags(std::vector<Flag> flags);
driver::RecordingOptions recording_of(const Arguments& arguments);

}  // namespace tpusim::cli
