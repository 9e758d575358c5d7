#include "exporter/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "compiler/checks/checks.hpp"
#include "compiler/structured.hpp"
#include "exporter/call/call.hpp"
#include "exporter/constants.hpp"
#include "exporter/frame.hpp"
#include "exporter/python/printer.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

SourceTexts source_texts_of(const Program& program, const std::vector<compiler::SourceFile>& files) {
  SourceTexts sources{program.files};
  for (const std::string& name : program.files) {
    const auto file = std::ranges::find(files, name, &compiler::SourceFile::name);
    std::istringstream text(file != files.end() ? file->text : "");
    std::vector<std::string>& lines = sources.lines.emplace_back();
    for (std::string line; std::getline(text, line);) lines.push_back(line);
  }
  return sources;
}

// Writes the launches, and the public function that calls one after another.
class Chain {
 public:
  Chain(const driver::CompiledJob& compiled, const Program& program, const SourceTexts& sources, Findings& findings)
      : compiled_(compiled), program_(program), module_{program, sources, findings}, printer_(sources) {
    NameSet taken;
    for (const HbmTensor& tensor : program.tensors) {
      module_.tensor_names.push_back(take_name(tensor.name, taken));
      module_.holds_values.push_back(tensor.is_input());
    }
  }

  void add(const Launch& launch) {
    const WrittenLaunch written = write_launch(launch, module_);
    printer_.verbatim(written.definitions);
    for (const int tensor : written.reads) {
      provide(tensor);
      if (program_.tensors[tensor].is_input()) read_inputs_.insert(program_.tensors[tensor].name);
    }
    const std::string call = fmt::format("{}({})", written.function, names_of(written.reads));
    body_.push_back(written.writes.empty() ? call : fmt::format("{} = {}", names_of(written.writes), call));
    for (const int tensor : written.writes) module_.holds_values[tensor] = true;
  }

  std::string finish(const std::string& function) {
    const std::vector<int> inputs = tensors_where(&HbmTensor::is_input);
    const std::vector<int> outputs = tensors_where(&HbmTensor::is_output);
    for (const int tensor : outputs) provide(tensor);
    body_.push_back("return " + (outputs.empty() ? "()" : names_of(outputs)));
    if (!program_.mesh.empty()) spread_over_mesh(inputs, outputs);

    printer_.line(0, "@jax.jit");
    printer_.line(0, fmt::format("def {}({}):", function, names_of(inputs)));
    const std::string summary = docstring_text(trimmed(compiled_.signature.summary));
    const std::string returned = outputs.empty() ? "nothing" : names_of(outputs);
    printer_.verbatim(summary.empty()
                          ? fmt::format("    \"\"\"Returns {}.\"\"\"\n", returned)
                          : fmt::format("    \"\"\"{}\n\n    Returns {}.\n    \"\"\"\n", summary, returned));
    if (!inputs.empty()) printer_.line(1, fmt::format("_check_types(INPUTS, {})", names_of(inputs)));
    write_body();
    return printer_.text();
  }

  [[nodiscard]] const NameSet& read_inputs() const { return read_inputs_; }

 private:
  [[nodiscard]] std::vector<int> tensors_where(bool (HbmTensor::*holds)() const) const {
    std::vector<int> tensors;
    for (int tensor = 0; tensor < std::ssize(program_.tensors); ++tensor) {
      if ((program_.tensors[tensor].*holds)()) tensors.push_back(tensor);
    }
    return tensors;
  }

  [[nodiscard]] std::string names_of(const std::vector<int>& tensors) const {
    std::vector<std::string> names;
    for (const int tensor : tensors) names.push_back(module_.tensor_names[tensor]);
    return join(names);
  }

  // Makes a constant, or zeros for a tensor that is needed before anything has written it.
  void provide(int index) {
    if (module_.holds_values[index]) return;
    const HbmTensor& tensor = program_.tensors[index];
    const Type type = tensor.shard();
    const std::string contents = tensor.role == Role::constant ? constant_array(tensor, compiled_.job.seed)
                                                               : fmt::format("jnp.zeros({}, {})", tuple_of(type.shape),
                                                                             dtype_literal(type.dtype));
    body_.push_back(fmt::format("{} = {}", module_.tensor_names[index], contents));
    module_.holds_values[index] = true;
  }

  void write_body() {
    for (const std::string& statement : std::exchange(body_, {})) printer_.line(1, statement);
    printer_.verbatim("\n\n");
  }

  [[nodiscard]] std::string partition_of(const HbmTensor& tensor) const {
    std::vector<std::string> axes;
    for (int axis = 0; axis < tensor.type.rank(); ++axis) {
      std::vector<std::string> names;
      for (const Split& split : tensor.splits) {
        if (split.axis == axis) names.push_back(string_literal(program_.mesh[split.mesh_axis].name));
      }
      axes.push_back(names.empty() ? "None" : (names.size() == 1 ? names.front() : tuple_of(names)));
    }
    while (!axes.empty() && axes.back() == "None") axes.pop_back();
    return fmt::format("P({})", join(axes));
  }

  // The body so far becomes what each chip runs.
  void spread_over_mesh(const std::vector<int>& inputs, const std::vector<int>& outputs) {
    printer_.line(0, fmt::format("def _on_each_chip({}):", names_of(inputs)));
    write_body();
    const auto partitions = [&](const std::vector<int>& tensors) {
      std::vector<std::string> specs;
      for (const int tensor : tensors) specs.push_back(partition_of(program_.tensors[tensor]));
      return specs;
    };
    std::vector<std::string> axes;
    for (const MeshAxis& axis : program_.mesh)
      axes.push_back(fmt::format("{}: {}", string_literal(axis.name), axis.size));
    const std::vector<std::string> results = partitions(outputs);
    body_.push_back(fmt::format(
        "return jax.shard_map(_on_each_chip, mesh=_mesh({{{}}}), in_specs={}, out_specs={}, check_vma=False)({})",
        join(axes), tuple_of(partitions(inputs)), results.size() == 1 ? results.front() : tuple_of(results),
        names_of(inputs)));
  }

  const driver::CompiledJob& compiled_;
  const Program& program_;
  Module module_;
  Printer printer_;
  std::vector<std::string> body_;
  NameSet read_inputs_;
};

}  // namespace

Exported export_job(const driver::CompiledJob& compiled) {
  if (driver::kernel_file_form(compiled.job.kernel).value_or(driver::KernelForm::source) !=
      driver::KernelForm::source) {
    refuse("{} is assembly, which has no grid or blocks left for Pallas; export the .tile file that it came from",
           std::filesystem::path(compiled.job.kernel).filename().string());
  }
  compiler::StructuredProgram structured =
      compiler::lower_structured(driver::request_of(compiled.job, compiled.program));
  Program& program = structured.program;
  Findings findings(program);

  // A stage that stands for one of XLA's operations becomes a kernel too, so Mosaic's rules now apply to it.
  FoldedWarnings checked;
  for (const Stage& stage : compiled.program.stages)
    compiler::check_mosaic_rules(compiled.program, stage, compiled.chip(), checked);
  std::vector<Launch> launches;
  for (ir::StageCode& code : structured.stages) {
    for (Launch& launch : plan_launches(program, std::move(code), compiled.chip(), findings))
      launches.push_back(std::move(launch));
  }

  const SourceTexts sources = source_texts_of(program, compiled.sources);
  Chain chain(compiled, program, sources, findings);
  for (const Launch& launch : launches) chain.add(launch);
  Exported exported{.function = identifier(program.name)};
  const std::string code = chain.finish(exported.function);

  for (const Warning& warning : checked.list()) exported.compiler_warnings.push_back(warning.text());
  for (const Warning& warning : compiled.warnings) {
    if (source_of(warning.kind) != "tpu_compiler") exported.other_warnings.push_back(warning.text());
  }
  std::ranges::copy(findings.warnings(), std::back_inserter(exported.other_warnings));
  std::vector<std::string> warnings = exported.compiler_warnings;
  std::ranges::copy(exported.other_warnings, std::back_inserter(warnings));
  exported.source = module_head(compiled, warnings, code) + helpers_used_by(code) + code +
                    module_script(compiled, exported.function, chain.read_inputs());
  return exported;
}

}  // namespace tpusim::exporter
