#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/page.hpp"
#include "support/error.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): no header has it on macOS

namespace tpusim::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Empty where there is no desktop, as over SSH.
std::string browser() {
  if (!variable("BROWSER").empty()) return variable("BROWSER");
#ifdef __APPLE__
  return "open";
#else
  return variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty() ? "" : "xdg-open";
#endif
}

// Does not wait: a browser may stay open for hours. No shell reads the path.
bool launch(std::string program, std::string path) {
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
  }
  const std::array<char*, 3> words{program.data(), path.data(), nullptr};
  pid_t process = 0;
  const int error = posix_spawnp(&process, program.c_str(), &quiet, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  return error == 0;
}

fs::path page_for(const Arguments& arguments) {
  fs::path file = arguments.operands[0];
  std::error_code error;
  if (!fs::exists(file, error))
    refuse("there is no file {}; write one with `tpusim run JOB --html FILE`", file.string());
  if (file.extension() == ".html") {
    if (arguments.has("output")) refuse("{} is a page already; drop --output", file.string());
    return file;
  }
  fs::path page = arguments.value("output").value_or(file.string() + ".html");
  if (fs::equivalent(page, file, error)) refuse("the page would replace {}; give --output another name", file.string());
  driver::write_page_of_file(page, file);
  return page;
}

int view(const Arguments& arguments) {
  const std::string page = fs::absolute(page_for(arguments)).lexically_normal().string();
  print(printable(page) + "\n");
  const std::string program = arguments.has("no-open") ? "" : browser();
  if (!program.empty() && !launch(program, page)) {
    print_problem("warning", fmt::format("cannot start {}; open that page in a browser, or set BROWSER", program));
  }
  return 0;
}

}  // namespace

Command view_command() {
  return {
      .name = "view",
      .operands = {"FILE"},
      .summary = "Open a report, trace, sweep or comparison in the browser.",
      .details =
          "FILE is a trace, the --json output of a command, or a page. The page is written to FILE.html, and its path\n"
          "is printed. It opens in $BROWSER, or in the desktop's own browser if there is a desktop.",
      .flags = {output_flag("write the page there instead"), {"no-open", "", "write the page, but start no browser"}},
      .examples = {"trace.json.gz", "sweep.json -o sweep.html --no-open"},
      .run = view};
}

}  // namespace tpusim::cli
