#include "cli/text/console_listener.hpp"

#include <cstdio>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {

void ConsoleListener::printed(const std::string& line) {
  bar_.erase();
  std::fputs((printable(line) + "\n").c_str(), keeps_stdout_clean_ ? stderr : stdout);
}

void ConsoleListener::warned(const Warning& warning) {
  bar_.erase();
  print_problem("warning", warning.text());
}

}  // namespace tpusim::cli
