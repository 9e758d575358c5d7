#include "cli/arguments/command.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <filesystem>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

namespace options = boost::program_options;

options::options_description describe_flags(const Command& command) {
  constexpr unsigned line_width = 110;
  options::options_description flags("Options", line_width);
  for (const Flag& flag : command.flags) {
    if (flag.value.empty()) {
      flags.add_options()(flag.name.c_str(), flag.help.c_str());
    } else {
      flags.add_options()(flag.name.c_str(), options::value<std::string>()->value_name(flag.value), flag.help.c_str());
    }
  }
  flags.add_options()("help,h", "show this help");
  return flags;
}

std::string long_name(const Flag& flag) { return flag.name.substr(0, flag.name.find(',')); }

std::vector<options::option> split_words(const Command& command, const std::vector<std::string>& words) {
  // An abbreviation that works today would break when a flag is added.
  constexpr int style = options::command_line_style::unix_style & ~options::command_line_style::allow_guessing;
  const options::options_description flags = describe_flags(command);
  try {
    return options::command_line_parser(words).options(flags).style(style).run().options;
  } catch (const options::unknown_option& error) {
    std::vector<std::string> names{"--help"};
    for (const Flag& flag : command.flags) names.push_back("--" + long_name(flag));
    const std::string given = error.get_option_name();
    refuse("`tpusim {}` has no option '{}'; {}", command.name, given, suggest(given.substr(0, given.find('=')), names));
  } catch (const options::error& error) {
    refuse("{}; see `tpusim {} --help`", error.what(), command.name);
  }
}

void check_counts(const Command& command, const Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    const bool is_repeated = !flag.repeats && arguments.values(long_name(flag)).size() > 1;
    if (is_repeated) refuse("--{} is given twice; keep one", long_name(flag));
  }
  const size_t given = arguments.operands.size();
  if (given > command.operands.size()) {
    refuse("'{}' is one argument too many. Usage: {}", arguments.operands[command.operands.size()], usage_of(command));
  }
  if (given < command.operands.size() && !command.operands[given].starts_with('[')) {
    refuse("{} is missing. Usage: {}\nFor example: tpusim {} {}", command.operands[given], usage_of(command),
           command.name, command.examples.front());
  }
}

void check_operands_survive(const Command& command, const Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    const std::string name = flag.name.substr(0, flag.name.find(','));
    const std::optional<std::string> output = flag.value == "FILE" ? arguments.value(name) : std::nullopt;
    for (const std::string& operand : arguments.operands) {
      std::error_code absent;
      if (!output || !std::filesystem::is_regular_file(operand, absent) ||
          !std::filesystem::equivalent(*output, operand, absent))
        continue;
      refuse("--{} would overwrite {}, which this command reads; name another file", name, operand);
    }
  }
}

}  // namespace

std::optional<std::string> Arguments::value(const std::string& flag) const {
  const std::vector<std::string> all = values(flag);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::vector<std::string> Arguments::values(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>();
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (const options::option& word : split_words(command, words)) {
    std::vector<std::string>& list = word.position_key >= 0 ? arguments.operands : arguments.flags[word.string_key];
    list.insert(list.end(), word.value.begin(), word.value.end());
  }
  if (!arguments.has("help")) check_counts(command, arguments);
  check_operands_survive(command, arguments);
  return arguments;
}

std::string usage_of(const Command& command) {
  std::vector<std::string> words{"tpusim", command.name};
  words.insert(words.end(), command.operands.begin(), command.operands.end());
  return join(words, " ") + " [OPTIONS]";
}

std::string help_of(const Command& command) {
  std::ostringstream help;
  help << "Usage: " << usage_of(command) << "\n\n" << command.summary << "\n";
  if (!command.details.empty()) help << command.details << "\n";
  help << "\n" << describe_flags(command) << (command.examples.size() == 1 ? "\nExample:\n" : "\nExamples:\n");
  for (const std::string& example : command.examples) {
    help << "  tpusim " << command.name << (example.empty() ? "" : " ") << example << "\n";
  }
  return help.str();
}

}  // namespace tpusim::cli
