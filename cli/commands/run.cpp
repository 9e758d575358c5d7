#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/arguments/trace.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/advice.hpp"
#include "cli/text/console_listener.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/report.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/report_json.hpp"
#include "driver/tensors/tensor_file.hpp"
#include "studies/sweep/advice.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

driver::RunOptions options_of(const Arguments& arguments) {
  for (const char* flag : {"save-outputs", "trap-nan"}) {
    if (arguments.has(flag) && arguments.has("timing-only")) {
      refuse("--{} needs values, which --timing-only does not compute; drop one of them", flag);
    }
  }
  return {.simulation = {.timing_only = arguments.has("timing-only"),
                         .check = !arguments.has("no-check"),
                         .trap_nan = arguments.has("trap-nan")},
          .verify = !arguments.has("no-verify"),
          .keeps_outputs = arguments.has("save-outputs")};
}

Progress as_advice(const Progress& progress) {
  if (!progress) return {};
  return [shown = prefixed("Advice: ", progress)](PhaseState phase) {
    phase.quicker_way = "without --advise, only the job's own tiling runs";
    shown(phase);
  };
}

int run(const Arguments& arguments) {
  driver::RunOptions options = options_of(arguments);
  const std::optional<std::string> folder = arguments.value("save-outputs");
  if (folder) check_folder(*folder);
  ProgressBar bar;
  options.progress = bar.progress();
  const driver::CompiledJob compiled = driver::compile_to_run(job_of(arguments), options.progress);
  std::optional<std::vector<sweep::Advice>> advice;
  if (arguments.has("advise")) advice = sweep::advise(compiled, {.progress = as_advice(options.progress)});
  driver::Recorder recorder(compiled, recording_of(arguments));
  ConsoleListener console(bar, arguments.has("json"));
  options.listeners.push_back(&console);

  const driver::Result result = recorder.run(options);
  if (folder) {
    const Phase phase(options.progress, "Saving the outputs");
    driver::save_tensors(*folder, result.outputs);
  }

  const driver::Report report = make_report(compiled, result);
  Json document = to_json(report);
  if (advice) document["advice"] = to_json(*advice);
  recorder.finish(result, document);
  if (const auto warning = recorder.warning()) print_problem("warning", *warning);
  print(arguments.has("json") ? write_json(document) : report_text(report));
  if (advice && !arguments.has("json")) print(advice_text(*advice, report));
  return exit_status_of(report);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .operands = {"JOB"},
          .summary = "Compile a kernel, simulate it, verify its outputs and report.",
          .details = job_details,
          .flags = with_trace_flags({set_flag(),
                                     {"timing-only", "", "compute no values: the same cycles and bytes, much sooner"},
                                     {"no-verify", "", "compute values, but compare them with nothing"},
                                     {"no-check", "", "switch off the checks for races and uninitialised data"},
                                     {"trap-nan", "", "stop at the first instruction that makes a NaN"},
                                     {"advise", "", "also time the neighbouring tilings, and list those that gain"},
                                     {"save-outputs", "DIR", "write each output as DIR/NAME.npy"},
                                     json_flag()}),
          .examples = {"configs/jobs/flash_attention.json", "flash_attention --html report.html",
                       "flash_attention --set shape.q_len=8192 --set params.causal=true --timing-only"},
          .run = run};
}

}  // namespace tpusim::cli
