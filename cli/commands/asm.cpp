#include <filesystem>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "cli/commands/commands.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

int assemble(const Arguments& arguments) {
  const std::string& file = arguments.operands[0];
  const std::string beside = std::filesystem::path(file).replace_extension(".tbin");
  if (beside == file) refuse("{} is a binary already; `tpusim disasm` turns it into assembly", file);
  const Program program = parse_assembly(decode_text(read_file(file), file), file);
  write_file(arguments.value("output").value_or(beside), encode_binary(program));
  return 0;
}

}  // namespace

Command asm_command() {
  return {.name = "asm",
          .operands = {"FILE"},
          .summary = "Turn assembly (.tasm) into a binary (.tbin).",
          .flags = {output_flag("write here, not to a .tbin beside the assembly")},
          .examples = {"matmul.tasm -o matmul.tbin"},
          .run = assemble};
}

}  // namespace tpusim::cli
