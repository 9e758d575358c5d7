// Streams Chrome trace-event JSON. One cycle is written as one nanosecond, because Perfetto rounds to those.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "isa/chip.hpp"

namespace tpusim::traces {

struct Track {
  int process = 0;
  int thread = 0;
};

// The text as a JSON string, quotes included.
std::string json_string(std::string_view text);

// The members that name a slice. `args` holds JSON members too.
std::string slice_label(std::string_view name, std::string_view category, std::string_view args);

class TraceFile {
 public:
  using Sink = std::function<void(std::string_view text)>;
  explicit TraceFile(Sink sink);

  void name_process(int process, std::string_view name);
  // The viewer draws the lanes of one `kind` as one track.
  Track add_track(int process, std::string_view name, std::string_view kind, int lane, int sort_index);
  void slice(Track track, Cycles start, Cycles end, std::string_view label);
  void counter(int process, std::string_view name, Cycles at, std::string_view args);
  // An arrow between the slices that hold these two cycles.
  void flow(int64_t id, Track from, Cycles from_cycle, Track to, Cycles to_cycle);
  // `metadata` is a JSON object.
  void close(std::string_view metadata);

  [[nodiscard]] int64_t events() const { return events_; }

 private:
  template <typename Write>
  void event(Write write);
  void flush();

  Sink sink_;
  std::string pending_ = R"({"traceEvents":[)";
  int64_t events_ = 0;
  int next_thread_ = 1000;  // clear of the processes' numbers, which would mark a main thread
};

}  // namespace tpusim::traces
