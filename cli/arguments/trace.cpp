#include "cli/arguments/trace.hpp"

#include <nlohmann/json.hpp>

#include "support/error.hpp"

namespace tpusim::cli {

std::vector<Flag> with_trace_flags(std::vector<Flag> flags) {
  flags.insert(flags.end(),
               {html_flag("the report and the timeline"),
                {"trace", "FILE", "write the timeline for Perfetto or `tpusim view`; gzipped if FILE ends in .gz"},
                {"trace-steps", "FIRST:END", "record only these grid steps, which each core counts from 0"},
                {"trace-cycles", "FIRST:END", "record only these cycles"},
                {"trace-limit", "EVENTS",
                 fmt::format("stop recording after this many; {} by default", traces::Window().max_events)}});
  return flags;
}

driver::RecordingOptions recording_of(const Arguments& arguments) {
  for (const char* flag : {"trace", "html"}) {
    if (arguments.value(flag) == "") refuse("--{} needs a file name", flag);
  }
  driver::RecordingOptions options{.trace = arguments.value("trace").value_or(""),
                                   .page = arguments.value("html").value_or("")};
  for (const char* flag : {"trace-steps", "trace-cycles", "trace-limit"}) {
    if (arguments.has(flag) && options.trace.empty() && options.page.empty()) {
      refuse("--{} has nothing to record into; add --trace FILE or --html FILE", flag);
    }
  }
  traces::Window& window = options.window;
  if (const auto steps = arguments.value("trace-steps")) window.steps = driver::parse_interval(*steps, "--trace-steps");
  if (const auto cycles = arguments.value("trace-cycles"))
    window.cycles = driver::parse_interval(*cycles, "--trace-cycles");
  if (const auto limit = arguments.value("trace-limit")) {
    window.max_events = as_integer(*limit, "--trace-limit");
    if (window.max_events < 1) refuse("--trace-limit is {}; give a positive number of events", *limit);
  }
  return options;
}

}  // namespace tpusim::cli
