#include "harness/run.hpp"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "driver/report/report_json.hpp"
#include "support/files.hpp"

namespace tpusim::testing {
namespace {

// Removes the first line's indentation from every line.
std::string dedented(const std::string& source) {
  const size_t first = std::min(source.find_first_not_of(" \n"), source.size());
  const size_t indent = first - (source.rfind('\n', first) + 1);
  std::istringstream lines(source);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    text += line.substr(std::min({indent, line.find_first_not_of(' '), line.size()})) + "\n";
  }
  return text;
}

driver::Job job_with(const Json& document, const Tensors& inputs) {
  driver::Job job = driver::read_job(document, TPUSIM_SOURCE_DIR);
  for (const auto& [name, tensor] : inputs) job.inputs[name] = std::make_shared<const Tensor>(tensor);
  return job;
}

driver::Job inline_job(const std::string& file, const std::string& source, const Tensors& inputs,
                       const std::string& json) {
  Json document = parse_json(json, "the job");
  document["kernel"] = (std::filesystem::current_path() / file).string();
  driver::Job job = job_with(document, inputs);
  job.kernel_text = dedented(source);
  job.use_example_shape = true;
  return job;
}

}  // namespace

double Ran::figure(const std::string& pointer) const { return report().at(Json::json_pointer(pointer)); }

Json Ran::report() const { return to_json(driver::make_report(compiled, *this)); }

driver::Job job_from(const std::string& json, const Tensors& inputs) {
  return job_with(parse_json(json, "the job"), inputs);
}

driver::Job kernel_job(const std::string& source, const Tensors& inputs, const std::string& json) {
  return inline_job("test.tile", source, inputs, json);
}

driver::Job assembly_job(const std::string& source, const Tensors& inputs, const std::string& json) {
  return inline_job("test.tasm", source, inputs, json);
}

Ran run_job(const driver::Job& job, const driver::RunOptions& options) {
  driver::CompiledJob compiled = driver::compile_job(job);
  return {driver::run(compiled, options), std::move(compiled)};
}

Ran run_job(const std::string& json, const driver::RunOptions& options) { return run_job(job_from(json), options); }

Ran run_kernel(const std::string& source, const Tensors& inputs, const std::string& json,
               const driver::RunOptions& options) {
  return run_job(kernel_job(source, inputs, json), options);
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::canonical(std::filesystem::temp_directory_path()) / "tpusim-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& bytes) const {
  const std::filesystem::path file = path_ / name;
  make_folder(file.parent_path());
  write_file(file, bytes);
  return file;
}

}  // namespace tpusim::testing
