// The flags that record a run, or write a page.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "driver/recorder.hpp"

namespace tpusim::cli {

inline Flag html_flag(const std::string& what) {
  return {"html", "FILE", "write " + what + " as a page for a browser"};
}

// `flags`, then --html, --trace and those that choose what is recorded.
std::vector<Flag> with_trace_flags(std::vector<Flag> flags);
driver::RecordingOptions recording_of(const Arguments& arguments);

}  // namespace tpusim::cli
