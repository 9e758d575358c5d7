#include "driver/job/compiled_job.hpp"

#include <algorithm>

#include "driver/tensors/supplied.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

compiler::SuppliedInput supplied_input(const Job& job, const std::string& name, bool is_table) {
  return within(fmt::format("{}: inputs.{}", job.name, name),
                [&] { return describe_input(name, job.inputs.at(name), is_table); });
}

// A request without the tiling, whose aliases can only be resolved once the kernel's signature is known.
compiler::Request untiled_request(const Job& job) {
  compiler::Request request{.source = read_kernel(job.kernel, job.kernel_text),
                            .resolve_import = import_resolver(job.kernel),
                            .chip = job.chip.figures,
                            .shape = job.shape,
                            .params = job.params,
                            .mesh = within(job.name, [&] { return mesh_of(job.chips); }),
                            .split = job.chips.split,
                            .seed = job.seed,
                            .use_example_shape = job.use_example_shape};
  for (const auto& [name, source] : job.inputs) request.inputs[name] = supplied_input(job, name, false);
  return request;
}

Settings tiling_without_aliases(const Job& job, const std::map<std::string, std::string>& aliases) {
  const auto own_name = [&](const std::string& key) { return aliases.contains(key) ? aliases.at(key) : key; };
  Settings tiling;
  for (const auto& [key, value] : job.tiling) {
    if (std::ranges::find(job.tiling_overrides, key) != job.tiling_overrides.end()) continue;
    if (tiling.emplace(own_name(key), value).second) continue;
    std::string alias = key;
    for (const auto& [other, meaning] : aliases) {
      if (meaning == key && job.tiling.contains(other)) alias = other;
    }
    refuse("{}: tiling.{} is another name for {}, which is given too; keep one", job.name, alias, own_name(key));
  }
  for (const std::string& key : job.tiling_overrides) {
    tiling.erase(own_name(key));
    if (job.tiling.contains(key)) tiling[own_name(key)] = job.tiling.at(key);
  }
  return tiling;
}

compiler::Request make_request(const Job& job) {
  compiler::Request request = untiled_request(job);
  if (!job.tiling.empty()) request.tiling = tiling_without_aliases(job, compiler::describe(request).aliases);
  return request;
}

// An i32 input that was saved as floats or narrow integers was taken for data, and only its header was read. The kernel
// checks its values while it compiles, so this adds them to the request. Returns whether there was such an input.
bool add_tables(compiler::Request& request, const Job& job, const Program& program) {
  bool found_table = false;
  for (const HbmTensor& tensor : program.tensors) {
    const auto input = request.inputs.find(tensor.name);
    if (input == request.inputs.end() || tensor.type.dtype != DType::i32) continue;
    if (input->second.dtype.value_or(DType::i32) == DType::i32) continue;
    input->second = supplied_input(job, tensor.name, true);
    found_table = true;
  }
  return found_table;
}

compiler::Compiled compile_source(const Job& job, const IrDump& dump_ir) {
  compiler::Request request = make_request(job);
  request.dump_ir = dump_ir;
  compiler::Compiled compiled = compiler::compile(request);
  return add_tables(request, job, compiled.program) ? compiler::compile(request) : compiled;
}

bool is_assembled(const Job& job) {
  return kernel_file_form(job.kernel).value_or(KernelForm::source) != KernelForm::source;
}

const HbmTensor& tensor_named(const Program& program, const std::string& name, bool is_output) {
  std::vector<std::string> names;
  for (const HbmTensor& tensor : program.tensors) {
    if (!(is_output ? tensor.is_output() : tensor.is_input())) continue;
    if (tensor.name == name) return tensor;
    names.push_back(tensor.name);
  }
  refuse("{} has no such {}; {}", program.name, is_output ? "output" : "input", suggest(name, names));
}

void check_sources(const Job& job, const Program& program, bool are_outputs) {
  for (const auto& entry : are_outputs ? job.expected : job.inputs) {
    within(fmt::format("{}: {}.{}", job.name, are_outputs ? "expected" : "inputs", entry.first),
           [&] { check_source(entry.second, tensor_named(program, entry.first, are_outputs)); });
  }
}

compiler::Compiled load_assembled(const Job& job) {
  // A shape and parameters are allowed, since the job's reference may need them.
  if (!job.tiling.empty()) {
    refuse("{}: an assembled program has its tiling built in; remove \"tiling\", or run the .tile source", job.name);
  }
  compiler::SourceFile file = read_kernel(job.kernel, job.kernel_text);
  compiler::Compiled compiled{.program = read_program(file)};
  if (!job.chips.split.empty() || (!job.chips.mesh.empty() && job.chips.mesh != compiled.program.mesh))
    refuse(R"({}: an assembled program has its mesh and splits built in; remove "mesh" and "split")", job.name);
  compiled.signature.name = compiled.program.name;
  if (kernel_file_form(job.kernel) == KernelForm::assembly) compiled.sources.push_back(std::move(file));
  check_sources(job, compiled.program, false);
  return compiled;
}

// Reads the files that `#@` marks name, so that reports can quote their lines. It reads only Python files, or a kernel
// could copy any file into a report.
void add_python_sources(compiler::Compiled& compiled) {
  for (const std::string& name : compiled.program.files) {
    if (!name.ends_with(".py") || !file_exists(name)) continue;
    try {
      compiled.sources.push_back({name, decode_text(read_file(name), name)});
    } catch (const Error&) {
      continue;  // its lines are then shown without their text
    }
  }
}

// A translation from Pallas that release 1.0 saved has no mark, but it is lenient and its lines are in Python files.
void mark_old_translation(Program& program) {
  const auto is_python = [](const std::string& file) { return file.ends_with(".py"); };
  if (program.lenient && std::ranges::any_of(program.files, is_python)) program.is_imported = true;
}

Settings values_of(const std::vector<compiler::Option>& options) {
  Settings settings;
  for (const compiler::Option& option : options) settings[option.name] = option.value;
  return settings;
}

Job with_defaults(Job job, const compiler::Compiled& compiled) {
  if (!is_assembled(job)) {
    job.shape = values_of(compiled.signature.shape);
    job.params = values_of(compiled.signature.params);
    job.tiling = values_of(compiled.signature.tiling);
    std::erase_if(job.shape, [](const auto& entry) { return entry.second == Setting(); });
  }
  job.tiling_overrides.clear();
  job.vmem_limit_mib = job.vmem_limit_mib.value_or(job.chip.figures.vmem.scoped_limit_mib);
  if (job.reference.empty() && job.expected.empty()) job.reference = compiled.reference;
  job.sweep = nullptr;
  job.tune = false;
  return job;
}

std::map<std::string, std::string> ignored_keys(const Job& job, const compiler::Signature& signature) {
  std::map<std::string, std::string> ignored;
  for (const compiler::Option& dimension : signature.shape) {
    if (!dimension.overrides_job) continue;
    ignored["shape." + dimension.name] = fmt::format("the inputs make it {}", to_string(dimension.value));
  }
  if (job.chips.slice.empty() && job.chips.mesh.empty() && !job.chips.split.empty())
    ignored["split"] = R"(the job runs on one chip; give it a "slice")";
  if (is_assembled(job) && job.reference.empty()) {
    for (const auto& [section, settings] : {std::pair("shape.", &job.shape), std::pair("params.", &job.params)}) {
      for (const auto& [key, value] : *settings) ignored[section + key] = "an assembled program is already compiled";
    }
  }
  return ignored;
}

}  // namespace

const sim::Schedule& CompiledJob::schedule() const {
  if (!known_schedule) known_schedule = std::make_shared<const sim::Schedule>(sim::schedule_program(program, chip()));
  return *known_schedule;
}

std::vector<sim::Axis> CompiledJob::topology() const {
  return slice ? topology_of(*slice, chip()) : std::vector<sim::Axis>();
}

std::map<std::string, std::string> CompiledJob::source_texts() const {
  std::map<std::string, std::string> texts;
  for (const compiler::SourceFile& file : sources) texts[file.name] = file.text;
  return texts;
}

compiler::Signature describe_job(const Job& job) {
  return is_assembled(job) ? load_assembled(job).signature : compiler::describe(make_request(job));
}

compiler::Request request_of(const Job& job, const Program& program) {
  compiler::Request request = make_request(job);
  add_tables(request, job, program);
  return request;
}

CompiledJob compile_job(const Job& job, const IrDump& dump_ir) {
  within(job.name, [&] { check_chip(job.chip.figures); });
  CompiledJob compiled{is_assembled(job) ? load_assembled(job) : compile_source(job, dump_ir)};
  check_sources(job, compiled.program, true);
  if (compiled.program.chips() > 1 || !job.chips.slice.empty()) {
    const Slice slice =
        within(job.name, [&] { return slice_holding(compiled.program.mesh, job.chips.slice, job.chip); });
    if (compiled.program.chips() > 1) compiled.slice = slice;
  }
  mark_old_translation(compiled.program);
  add_python_sources(compiled);
  compiled.given_tiling = tiling_without_aliases(job, compiled.signature.aliases);
  compiled.ignored_keys = ignored_keys(job, compiled.signature);
  compiled.job = with_defaults(job, compiled);
  return compiled;
}

}  // namespace tpusim::driver
