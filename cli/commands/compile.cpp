#include <cstdio>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "driver/run/capacity.hpp"
#include "support/error.hpp"

namespace tpusim::cli {
namespace {

// On standard error, which leaves standard output a program that assembles.
void dump_pass(std::string_view pass, const std::string& ir) {
  std::fputs(fmt::format("==== after {} ====\n{}\n", pass, ir).c_str(), stderr);
}

int compile(const Arguments& arguments) {
  const driver::IrDump dump = arguments.has("dump-ir") ? driver::IrDump(dump_pass) : nullptr;
  const driver::CompiledJob compiled = driver::compile_job(job_of(arguments), dump);
  if (!arguments.has("no-fit")) driver::check_job_capacity(compiled);

  const std::optional<std::string> file = arguments.value("output");
  const bool as_binary = file && driver::kernel_file_form(*file) == driver::KernelForm::binary;
  print_to(file,
           as_binary ? encode_binary(compiled.program) : write_assembly(compiled.program, compiled.source_texts()));
  return 0;
}

}  // namespace

Command compile_command() {
  return {.name = "compile",
          .operands = {"JOB"},
          .summary = "Compile a job's kernel to assembly.",
          .details = job_details,
          .flags = {set_flag(),
                    output_flag("write to a file, in binary if it ends in .tbin"),
                    {"dump-ir", "", "show the program after each pass, on standard error"},
                    {"no-fit", "", "write the program even if it does not fit the chip"}},
          .examples = {"matmul --set tiling.block_k=1024 -o matmul.tasm"},
          .run = compile};
}

}  // namespace tpusim::cli
