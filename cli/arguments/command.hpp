// What a command takes, and what it was given. Only command.cpp sees Boost.Program_options.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tpusim::cli {

struct Flag {
  std::string name;   // "json", or with its short form: "output,o"
  std::string value;  // "FILE", or "" for a switch
  std::string help;
  bool repeats = false;
};

struct Arguments {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;

  [[nodiscard]] bool has(const std::string& flag) const { return flags.contains(flag); }
  [[nodiscard]] std::optional<std::string> value(const std::string& flag) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& flag) const;
};

struct Command {
  std::string name;
  std::vector<std::string> operands;  // "JOB", or "[NAME]" if it is optional
  std::string summary;
  std::string details;
  std::vector<Flag> flags;
  std::vector<std::string> examples;  // what follows "tpusim NAME "
  int (*run)(const Arguments&);       // returns the exit status, or throws an Error
};

// Refuses an unknown flag, with the nearest one, and too few or too many operands. Every command takes --help.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);
std::string usage_of(const Command& command);
std::string help_of(const Command& command);

inline Flag json_flag() { return {"json", "", "print one JSON document, and nothing else"}; }
inline Flag output_flag(const std::string& help) { return {"output,o", "FILE", help}; }

}  // namespace tpusim::cli
