#include <nlohmann/json.hpp>

#include "cli/arguments/trace.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/model.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/page.hpp"
#include "studies/transformer/report_json.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

int estimate_step(const Arguments& arguments) {
  transformer::ModelFile file = transformer::load_model_file(arguments.operands.at(0));
  transformer::apply_assignments(file, arguments.values("set"));
  ProgressBar bar;
  const transformer::ModelReport report = report_of(transformer::read_model_job(file), bar.progress());

  if (const auto page = arguments.value("html")) driver::write_page(*page, to_json(report));
  for (const Warning& warning : report.warnings) print_problem("warning", warning.text());
  print(arguments.has("json") ? write_json(to_json(report)) : model_text(report, arguments.has("launches")));
  return 0;
}

}  // namespace

Command model_command() {
  return {.name = "model",
          .operands = {"FILE"},
          .summary = "Estimate the step time and MFU of a transformer on a slice of chips.",
          .details = "FILE is a model file, a Hugging Face config.json, - for standard input, or one of " +
                     join(transformer::shipped_model_names()) + ".",
          .flags = {{"set", "KEY=VALUE", "override a key of the file, such as batch=64 or slice=v5e-16", true},
                    {"launches", "", "list every kernel of the step, with its shape and tiling"},
                    html_flag("the report"),
                    json_flag()},
          .examples = {"gpt2_2b", "llama2_70b --set sharding=auto",
                       "config.json --set slice=v6e-4 --set mode=decode --set batch=64"},
          .run = estimate_step};
}

}  // namespace tpusim::cli
