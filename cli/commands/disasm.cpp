#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

int disassemble(const Arguments& arguments) {
  const std::string& file = arguments.operands[0];
  print_to(arguments.value("output"), write_assembly(decode_binary(read_file(file), file)));
  return 0;
}

}  // namespace

Command disasm_command() {
  return {.name = "disasm",
          .operands = {"FILE"},
          .summary = "Turn a binary (.tbin) into assembly.",
          .flags = {output_flag("write to a file")},
          .examples = {"matmul.tbin"},
          .run = disassemble};
}

}  // namespace tpusim::cli
