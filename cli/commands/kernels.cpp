#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/settings.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "driver/job/compiled_job.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

int list_kernels(bool as_json) {
  Json kernels = Json::array();
  Table table("ll");
  for (const std::string& name : driver::library_kernel_names()) {
    const std::string summary = driver::describe_job(driver::example_job(name)).summary;
    kernels.push_back({{"name", name}, {"summary", summary}});
    table.add({name, first_line(summary)});
  }
  print(as_json ? write_json({{"format", 1}, {"kind", "kernels"}, {"kernels", kernels}})
                : table.text() + "\n`tpusim kernels NAME` describes one, and `tpusim run NAME` runs it.\n");
  return 0;
}

Json options_json(const std::vector<compiler::Option>& options) {
  Json object = Json::object();
  for (const compiler::Option& option : options) {
    Json choices = Json::array();
    for (const Setting& choice : option.choices) choices.push_back(driver::to_json(choice));
    object[option.name] = {{"value", driver::to_json(option.value)}, {"choices", choices}, {"help", option.help}};
    if (!option.stage.empty()) object[option.name]["stage"] = option.stage;
  }
  return object;
}

using TensorTypes = nlohmann::ordered_map<std::string, std::string>;

TensorTypes tensor_types(const Program& program, bool outputs) {
  TensorTypes types;
  for (const HbmTensor& tensor : program.tensors) {
    if (outputs ? tensor.is_output() : tensor.is_input()) types[tensor.name] = to_string(tensor.type);
  }
  return types;
}

Json kernel_json(const driver::CompiledJob& compiled) {
  const compiler::Signature& signature = compiled.signature;
  Json shortlist = Json::array();
  for (const Settings& tiling : signature.shortlist) shortlist.push_back(driver::to_json(tiling));
  return {{"format", 1},
          {"kind", "kernel"},
          {"name", signature.name},
          {"summary", signature.summary},
          {"inputs", tensor_types(compiled.program, false)},
          {"optional_inputs", signature.optional_inputs},
          {"outputs", tensor_types(compiled.program, true)},
          {"shape", options_json(signature.shape)},
          {"params", options_json(signature.params)},
          {"tiling", options_json(signature.tiling)},
          {"shortlist", shortlist},
          {"aliases", signature.aliases},
          {"reference", compiled.reference.empty() ? Json() : Json(compiled.reference)}};
}

std::string options_text(const std::vector<compiler::Option>& options, std::vector<std::string> heading) {
  if (options.empty()) return "";
  Table table("llll");
  table.add_heading(std::move(heading));
  for (const compiler::Option& option : options) {
    std::vector<std::string> choices;
    choices.reserve(option.choices.size());
    for (const Setting& choice : option.choices) choices.push_back(driver::to_string(choice));
    table.add({option.name, setting_text(option.value), join(choices, " "), option.help});
  }
  return "\n" + table.text();
}

std::string kernel_text(const driver::CompiledJob& compiled) {
  const compiler::Signature& signature = compiled.signature;
  Table tensors("ll");
  for (const bool outputs : {false, true}) {
    tensors.add_heading({outputs ? "outputs" : "inputs"});
    const TensorTypes types = tensor_types(compiled.program, outputs);
    for (const auto& [name, type] : types) tensors.add({name, type});
    for (const std::string& name : signature.optional_inputs) {
      if (!outputs && types.count(name) == 0) tensors.add({name, "optional"});
    }
  }
  std::string text =
      fmt::format("{}: {}\n\n{}", styled(Style::bold, signature.name), printable(signature.summary), tensors.text());
  text += options_text(signature.shape, {"shape", "example"});
  text += options_text(signature.params, {"params", "default", "choices"});
  text += options_text(signature.tiling, {"tiling", "default", "candidates"});
  for (const auto& [alias, key] : signature.aliases) text += fmt::format("  {} is another name for {}.\n", alias, key);
  return text + (compiled.reference.empty() ? "\nIt names no reference.\n"
                                            : fmt::format("\nThe {} reference verifies it.\n", compiled.reference));
}

int show_kernels(const Arguments& arguments) {
  if (arguments.operands.empty()) return list_kernels(arguments.has("json"));
  const driver::CompiledJob compiled = driver::compile_job(job_of(arguments));
  print(arguments.has("json") ? write_json(kernel_json(compiled)) : kernel_text(compiled));
  return 0;
}

}  // namespace

Command kernels_command() {
  return {.name = "kernels",
          .operands = {"[NAME]"},
          .summary = "List the library's kernels, or describe one.",
          .details = "NAME may also be a .tile file, or a job.",
          .flags = {set_flag(), json_flag()},
          .examples = {"flash_attention"},
          .run = show_kernels};
}

}  // namespace tpusim::cli
