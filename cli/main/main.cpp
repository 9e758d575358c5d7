// Picks the command, and turns any failure into a message and an exit status.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>
#include <nlohmann/json.hpp>
#include <tuple>

#include "cli/commands/commands.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace tpusim::cli {
namespace {

std::vector<Command> all_commands() {
  return {
#define COMMAND(name) name##_command(),
#include "cli/commands/commands.def"
#undef COMMAND
  };
}

std::string overview() {
  Table table("ll");
  for (const Command& command : all_commands()) table.add({command.name, command.summary});
  return "tpusim simulates TPU kernels: their values, time and memory traffic.\n\n"
         "Usage: tpusim COMMAND [ARGUMENTS]\n\n" +
         table.text() +
         "\n`tpusim COMMAND --help` describes one, and `tpusim --version` gives the version.\n"
         "Exit status: 0 done, 1 the kernel is wrong, 2 the input is wrong, 3 it does not fit the chip.\n\n"
         "Example:\n  tpusim run flash_attention --set shape.q_len=4096\n";
}

int dispatch(std::vector<std::string> words) {
  if (words.empty()) refuse("name a command.\n\n{}", overview());
  const bool asks_help = words[0] == "help" || words[0] == "--help" || words[0] == "-h";
  if (words[0] == "--version" || (asks_help && words.size() == 1)) {
    print(asks_help ? overview() : "tpusim " TPUSIM_VERSION "\n");
    return 0;
  }
  if (asks_help) words = {words[1], "--help"};

  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    names.push_back(command.name);
    if (command.name != words[0]) continue;
    const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
    if (!arguments.has("help")) return command.run(arguments);
    print(help_of(command));
    return 0;
  }
  refuse("there is no command '{}'; {}", words[0], suggest(words[0], names));
}

int report_failure(ErrorKind kind, const std::string& message, bool as_json) {
  print_problem("error", message);
  if (as_json) std::fputs(write_json(error_document({kind, message})).c_str(), stdout);
  return static_cast<int>(kind);
}

int run_to_status(const std::vector<std::string>& words) {
  const bool as_json = std::ranges::find(words, "--json") != words.end();
  try {
    return dispatch(words);
  } catch (const Error& error) {
    return report_failure(error.kind(), error.what(), as_json);
  } catch (const std::bad_alloc&) {
    return report_failure(ErrorKind::input, "out of memory; add --timing-only, or use a smaller shape", as_json);
  } catch (const std::exception& error) {
    return report_failure(ErrorKind::input, fmt::format("internal error, a bug in tpusim: {}", error.what()), as_json);
  }
}

// On return the instruction is tried again, which then ends the process.
void explain_illegal_instruction(int signal) {
  constexpr std::string_view message =
      "error: this build of tpusim uses instructions that this processor lacks; build it on this machine, with the "
      "CMake option TPUSIM_NATIVE=ON\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::signal(signal, SIG_DFL);
}

}  // namespace
}  // namespace tpusim::cli

int main(int argc, char** argv) {
  // Past a file size limit, a write should fail like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGILL, tpusim::cli::explain_illegal_instruction);
  return tpusim::cli::run_to_status({argv + 1, argv + argc});
}
