// Records a run into a trace file, a page or both. docs/viewer.md gives the trace's format.
//
//   Recorder recorder(compiled, {.trace = "run.json.gz"});
//   const Result result = recorder.run(options);
//   recorder.finish(result, to_json(make_report(compiled, result)));
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "driver/report/page.hpp"
#include "driver/run/run.hpp"
#include "support/files.hpp"
#include "support/gzip.hpp"
#include "traces/timeline.hpp"

namespace tpusim::driver {

// An empty path is not written.
struct RecordingOptions {
  std::filesystem::path trace;  // gzipped if it ends in ".gz"
  std::filesystem::path page;
  traces::Window window;
};

// "100:200", "100:" or ":200". `what` names it for messages.
traces::Interval parse_interval(std::string_view text, std::string_view what);

class Recorder {
 public:
  // Refuses a file that cannot be written, before any time is spent on the run. `compiled` must outlive this.
  Recorder(const CompiledJob& compiled, RecordingOptions options);

  // If the kernel faults, the files are written up to the fault, which is then thrown on.
  Result run(RunOptions options);
  void finish(const Result& result, const Json& report);
  // What the user should know: that the trace reached its limit, or is empty.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  // Returns what writes to them. The timeline writes as soon as it is made, so this must come first.
  traces::TraceFile::Sink open_files();
  void write(std::string_view text);
  void close(const traces::Counters& counters, const Json& report, const Json& error);

  const CompiledJob& compiled_;
  RecordingOptions options_;
  std::optional<OutputFile> trace_;
  std::optional<GzipWriter> gzip_;
  std::optional<PageWriter> page_;
  traces::TraceFile events_;
  traces::Timeline timeline_;
};

}  // namespace tpusim::driver
