#include "traces/trace_file.hpp"

#include <fmt/format.h>

#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

namespace tpusim::traces {
namespace {

constexpr size_t flush_bytes = size_t{1} << 16;

void append_time(std::string& text, std::string_view key, Cycles cycles) {
  fmt::format_to(std::back_inserter(text), R"(,"{}":{}.{:03})", key, cycles / 1000, cycles % 1000);
}

void append_place(std::string& text, char phase, Track track) {
  fmt::format_to(std::back_inserter(text), R"("ph":"{}","pid":{},"tid":{})", phase, track.process, track.thread);
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string slice_label(std::string_view name, std::string_view category, std::string_view args) {
  return fmt::format(R"("name":{},"cat":"{}","args":{{{}}})", json_string(name), category, args);
}

TraceFile::TraceFile(Sink sink) : sink_(std::move(sink)) {}

template <typename Write>
void TraceFile::event(Write write) {
  pending_ += events_++ == 0 ? "\n{" : ",\n{";
  write(pending_);
  pending_ += '}';
  if (pending_.size() >= flush_bytes) flush();
}

void TraceFile::name_process(int process, std::string_view name) {
  event([&](std::string& text) {
    text += fmt::format(R"("ph":"M","pid":{},"name":"process_name","args":{{"name":{}}})", process, json_string(name));
  });
  event([&](std::string& text) {
    text += fmt::format(R"("ph":"M","pid":{0},"name":"process_sort_index","args":{{"sort_index":{0}}})", process);
  });
}

Track TraceFile::add_track(int process, std::string_view name, std::string_view kind, int lane, int sort_index) {
  const Track track{process, next_thread_++};
  event([&](std::string& text) {
    append_place(text, 'M', track);
    text += fmt::format(R"(,"name":"thread_name","args":{{"name":{},"kind":"{}","lane":{}}})", json_string(name), kind,
                        lane);
  });
  event([&](std::string& text) {
    append_place(text, 'M', track);
    text += fmt::format(R"(,"name":"thread_sort_index","args":{{"sort_index":{}}})", sort_index);
  });
  return track;
}

void TraceFile::slice(Track track, Cycles start, Cycles end, std::string_view label) {
  event([&](std::string& text) {
    append_place(text, 'X', track);
    append_time(text, "ts", start);
    append_time(text, "dur", end - start);
    text += ',';
    text += label;
  });
}

void TraceFile::counter(int process, std::string_view name, Cycles at, std::string_view args) {
  event([&](std::string& text) {
    text += fmt::format(R"("ph":"C","pid":{},"name":"{}","args":{{{}}})", process, name, args);
    append_time(text, "ts", at);
  });
}

void TraceFile::flow(int64_t id, Track from, Cycles from_cycle, Track to, Cycles to_cycle) {
  const auto end = [&](char phase, Track track, Cycles at) {
    event([&](std::string& text) {
      append_place(text, phase, track);
      append_time(text, "ts", at);
      text += fmt::format(R"(,"name":"wait","cat":"dma_wait","id":{},"bp":"e")", id);
    });
  };
  end('s', from, from_cycle);
  end('f', to, to_cycle);
}

void TraceFile::close(std::string_view metadata) {
  pending_ += fmt::format("\n],\n\"metadata\":{}}}\n", metadata);
  flush();
}

void TraceFile::flush() {
  sink_(pending_);
  pending_.clear();
}

}  // namespace tpusim::traces
