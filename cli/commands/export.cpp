#include "exporter/export.hpp"

#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/terminal.hpp"
#include "driver/run/capacity.hpp"
#include "driver/run/inputs.hpp"
#include "driver/run/run.hpp"
#include "driver/tensors/tensor_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

// The folder that the module checks itself against.
void save_data(const std::string& folder, const driver::CompiledJob& compiled) {
  ProgressBar bar;
  const driver::RunOptions options{.keeps_outputs = true, .progress = bar.progress()};
  driver::Result result = driver::run(compiled, options);
  if (result.verification && !result.verification->passed)
    fault("{} fails its verification, so its outputs are not saved; `tpusim run` shows how", compiled.program.name);
  Tensors inputs = driver::load_inputs(compiled, options.simulation, options.progress);
  Tensors data;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    if (tensor.is_input()) data.insert(inputs.extract(tensor.name));
    if (tensor.is_output()) data["expected_" + tensor.name] = std::move(result.outputs.at(tensor.name));
  }
  driver::save_tensors(folder, data);
}

int export_module(const Arguments& arguments) {
  const std::optional<std::string> folder = arguments.value("save-data");
  if (folder) check_folder(*folder);
  const driver::CompiledJob compiled = driver::compile_job(job_of(arguments));
  driver::check_job_capacity(compiled);
  const exporter::Exported exported = exporter::export_job(compiled);
  if (folder) save_data(*folder, compiled);

  const std::optional<std::string> file = arguments.value("output");
  if (file || !arguments.has("json")) print_to(file, exported.source);
  if (arguments.has("json")) {
    print(write_json({{"format", 1},
                      {"kind", "export"},
                      {"function", exported.function},
                      {"compiler_warnings", exported.compiler_warnings},
                      {"other_warnings", exported.other_warnings},
                      {"source", exported.source}}));
    return 0;
  }
  for (const auto* warnings : {&exported.compiler_warnings, &exported.other_warnings}) {
    for (const std::string& warning : *warnings) print_problem("warning", warning);
  }
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .operands = {"JOB"},
          .summary = "Write a job's kernel as a Pallas module that runs on a real TPU.",
          .details = job_details,
          .flags = {set_flag(),
                    output_flag("write to a file"),
                    {"save-data", "DIR",
                     "also run the job, and save its inputs and outputs for the module to check itself against"},
                    json_flag()},
          .examples = {"flash_attention --set chip=v6e --set params.causal=true -o kernel.py",
                       "job.json -o kernel.py --save-data data"},
          .run = export_module};
}

}  // namespace tpusim::cli
