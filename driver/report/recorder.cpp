#include "driver/report/recorder.hpp"

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "driver/report/causes_json.hpp"
#include "isa/listing.hpp"
#include "isa/values/shards.hpp"
#include "support/error.hpp"

namespace tpusim::driver {
namespace {

constexpr int trace_format = 1;

// `causes` is empty after a fault.
Json stage_listing(const Program& program, const Stage& stage, std::span<const sim::CyclesByCause> causes) {
  Json grid = Json::array();
  for (const GridAxis& axis : stage.grid) grid.push_back({{"name", axis.name}, {"extent", axis.extent}});
  Json code = Json::array();
  for (const Instruction& instruction : stage.code) {
    const SourceLine source = instruction.source;
    code.push_back({{"text", to_text(program, stage, instruction)},
                    {"file", source.line == 0 ? "" : program.files[source.file]},
                    {"line", source.line},
                    {"cycles_by_cause", causes.empty() ? Json::object() : causes_json(causes[code.size()], false)}});
  }
  for (int id = 0; id < std::ssize(stage.labels); ++id) {
    const size_t position = stage.labels[id].position;
    if (position < code.size()) code[position]["labels"].push_back(spell_name(stage.labels[id].name));
  }
  return {{"name", stage.name}, {"grid", std::move(grid)}, {"code", std::move(code)}};
}

// For each tensor that is split, where each chip's share begins in the whole.
Json shard_origins(const Program& program) {
  Json origins = Json::object();
  for (const HbmTensor& tensor : program.tensors) {
    if (tensor.splits.empty()) continue;
    for (int chip = 0; chip < program.chips(); ++chip)
      origins[tensor.name].push_back(shard_origin(program.mesh, tensor, chip));
  }
  return origins;
}

Json program_metadata(const CompiledJob& compiled, const traces::Counters& counters) {
  const Program& program = compiled.program;
  Json tensors = Json::object();
  for (const HbmTensor& tensor : program.tensors) tensors[tensor.name] = tensor.shard().shape;
  Json stages = Json::array();
  for (const Stage& stage : program.stages) {
    std::span<const sim::CyclesByCause> causes;
    if (stages.size() < counters.stages.size()) causes = counters.stages[stages.size()].instructions;
    stages.push_back(stage_listing(program, stage, causes));
  }
  return {{"kernel", program.name},
          {"tensors", std::move(tensors)},
          {"origins", shard_origins(program)},
          {"stages", std::move(stages)},
          {"sources", compiled.source_texts()}};
}

// Leaves `bound` as it is if the text is empty.
bool parse_bound(std::string_view text, int64_t& bound) {
  if (text.empty()) return true;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bound);
  return error == std::errc() && end == text.data() + text.size() && bound >= 0;
}

}  // namespace

traces::Interval parse_interval(std::string_view text, std::string_view what) {
  traces::Interval interval;
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos || !parse_bound(text.substr(0, colon), interval.first) ||
      !parse_bound(text.substr(colon + 1), interval.end) || interval.first >= interval.end) {
    refuse("{} is '{}'; give FIRST:END in whole numbers, with FIRST below END, such as 100:200, 100: or :200", what,
           text);
  }
  return interval;
}

Recorder::Recorder(const CompiledJob& compiled, RecordingOptions options)
    : compiled_(compiled),
      options_(std::move(options)),
      events_(open_files()),
      timeline_(events_, compiled.program, compiled.chip(), options_.window) {}

traces::TraceFile::Sink Recorder::open_files() {
  if (!options_.trace.empty() && options_.trace.lexically_normal() == options_.page.lexically_normal()) {
    refuse("the trace and the page would both be {}; give each a name of its own", options_.trace.string());
  }
  if (!options_.trace.empty()) trace_.emplace(options_.trace);
  if (options_.trace.extension() == ".gz") gzip_.emplace([this](std::string_view bytes) { trace_->write(bytes); });
  if (!options_.page.empty()) page_.emplace(options_.page);
  return [this](std::string_view text) { write(text); };
}

Result Recorder::run(RunOptions options) {
  if (trace_ || page_) options.listeners.push_back(&timeline_);
  try {
    return driver::run(compiled_, options);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::fault) close({}, nullptr, error.what());
    throw;
  }
}

void Recorder::finish(const Result& result, const Json& report) { close(result.counters, report, nullptr); }

std::optional<std::string> Recorder::warning() const {
  if (const std::optional<Cycles> cycle = timeline_.stopped_at()) {
    return fmt::format(
        "the trace stops at cycle {}, at its limit of {} events; the report counts the whole run. "
        "Choose a part with --trace-steps or --trace-cycles, or raise --trace-limit",
        *cycle, options_.window.max_events);
  }
  if ((trace_ || page_) && timeline_.is_empty()) return "the trace is empty: no cycle of the run lies in its window";
  return std::nullopt;
}

void Recorder::write(std::string_view text) {
  if (gzip_) {
    gzip_->write(text);
  } else if (trace_) {
    trace_->write(text);
  }
  if (page_) page_->write(text);
}

void Recorder::close(const traces::Counters& counters, const Json& report, const Json& error) {
  if (!trace_ && !page_) return;
  timeline_.finish();
  const traces::Window& window = options_.window;
  const std::optional<Cycles> stopped_at = timeline_.stopped_at();
  Json metadata = {{"tpusim_trace", trace_format},
                   {"kind", "trace"},
                   {"clock_ghz", compiled_.chip().clock_ghz},
                   {"windowed", !window.steps.is_whole() || !window.cycles.is_whole()},
                   {"max_events", window.max_events},
                   {"stopped_at", stopped_at ? Json(*stopped_at) : Json()},
                   {"error", error},
                   {"report", report}};
  if (report.is_null()) metadata["warnings"] = timeline_.warnings();
  metadata.update(program_metadata(compiled_, counters));
  events_.close(metadata.dump(-1, ' ', false, Json::error_handler_t::replace));

  if (gzip_) gzip_->finish();
  if (trace_) trace_->commit();
  if (page_) page_->commit();
}

}  // namespace tpusim::driver
