#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "driver/job/job_files.hpp"
#include "support/error.hpp"

namespace tpusim::cli {
namespace {

Json resolved_chip(const std::string& given) {
  const driver::ChipDescription chip = driver::read_chip(parse_assignment("chip=" + given).second, ".");
  check_chip(chip.figures);
  return {{"format", 1}, {"kind", "resolved_chip"}, {"chip", to_json(chip)}, {"figures", to_chip_file(chip)}};
}

Json resolved_job(const driver::Job& job) {
  const driver::CompiledJob compiled = driver::compile_job(job);
  return {
      {"format", 1}, {"kind", "resolved_job"}, {"job", to_json(compiled.job)}, {"files", to_json(files_of(compiled))}};
}

int resolve(const Arguments& arguments) {
  const std::optional<std::string> chip = arguments.value("chip");
  if (chip.has_value() != arguments.operands.empty()) refuse("give either a JOB or --chip");
  if (chip && arguments.has("set")) refuse("--set changes a JOB; put the chip's figures in --chip");
  print(write_json(chip ? resolved_chip(*chip) : resolved_job(job_of(arguments))));
  return 0;
}

}  // namespace

Command resolve_command() {
  return {.name = "resolve",
          .operands = {"[JOB]"},
          .summary = "Print a job with every default and the files that it reads, or a chip, as JSON.",
          .details = job_details,
          .flags = {set_flag(),
                    {"chip", "CHIP", "in place of JOB: a chip's name or file, or an object as in a job"},
                    {"json", "", "print an error as JSON too"}},
          .examples = {"flash_attention --set shape.q_len=4096", R"(--chip '{"base": "v6e", "clock_ghz": 2}')"},
          .run = resolve};
}

}  // namespace tpusim::cli
