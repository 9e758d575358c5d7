#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/model_text.hpp"
#include "cli/terminal.hpp"
#include "cli/trace_arguments.hpp"
#include "driver/model/report.hpp"
#include "driver/page.hpp"
#include "isa/text.hpp"

namespace tpusim::cli {
namespace {

namespace model = driver::model;

int estimate_step(const Arguments& arguments) {
  model::ModelFile file = model::load_model_file(arguments.operands.at(0));
  model::apply_assignments(file, arguments.values("set"));
  const model::ModelJob job = model::read_model_job(file);
  const driver::Json report = model::make_report(job, model::estimate(job));

  if (const auto page = arguments.value("html")) driver::write_page(*page, report);
  for (const driver::Json& warning : report.at("warnings")) print_problem("warning", warning.get<std::string>());
  print(arguments.has("json") ? driver::write_json(report) : model_text(report, arguments.has("launches")));
  return 0;
}

}  // namespace

Command model_command() {
  return {.name = "model",
          .operands = {"FILE"},
          .summary = "Estimate the step time and MFU of a transformer on a slice of chips.",
          .details = "FILE is a model file, a Hugging Face config.json, - for standard input, or one of " +
                     join(model::shipped_model_names()) + ".",
          .flags = {{"set", "KEY=VALUE", "override a key of the file, such as batch=64 or slice=v5e-16", true},
                    {"launches", "", "list every kernel of the step, with its shape and tiling"},
                    html_flag("the report"),
                    json_flag()},
          .examples = {"gpt2_2b", "llama2_70b --set sharding=auto",
                       "config.json --set slice=v6e-4 --set mode=decode --set batch=64"},
          .run = estimate_step};
}

}  // namespace tpusim::cli
