#include "exporter/python/code.hpp"

#include <fmt/core.h>

#include <charconv>

namespace tpusim::exporter {
namespace {

// A mark is these two controls around a letter for its role and its variable's number. String literals escape both.
constexpr char mark_begin = '\x01';
constexpr char mark_end = '\x02';
constexpr char target_letter = '=';
constexpr char parameter_letter = '(';

std::string spell_mark(char letter, int variable) {
  return fmt::format("{}{}{}{}", mark_begin, letter, variable, mark_end);
}

Mark read_mark(std::string_view spelled) {
  Mark mark;
  std::from_chars(spelled.data() + 2, spelled.data() + spelled.size(), mark.variable);
  if (spelled[1] == target_letter) {
    mark.role = Mark::Role::target;
  } else if (spelled[1] == parameter_letter) {
    mark.role = Mark::Role::parameter;
  } else {
    mark.needs = static_cast<Binding>(spelled[1]);
  }
  return mark;
}

}  // namespace

Effects& Effects::operator|=(const Effects& other) {
  reads = reads || other.reads;
  writes = writes || other.writes;
  multiplies = multiplies || other.multiplies;
  return *this;
}

std::string use_mark(int variable, Binding needs) { return spell_mark(static_cast<char>(needs), variable); }
std::string target_mark(int variable) { return spell_mark(target_letter, variable); }
std::string parameter_mark(int variable) { return spell_mark(parameter_letter, variable); }

std::vector<Mark> marks_in(std::string_view text) {
  std::vector<Mark> marks;
  for (size_t at = text.find(mark_begin); at != std::string_view::npos; at = text.find(mark_begin, at + 1))
    marks.push_back(read_mark(text.substr(at)));
  return marks;
}

std::string replace_marks(std::string_view text,
                          const std::function<std::optional<std::string>(const Mark&)>& replacement) {
  std::string result;
  for (size_t at = text.find(mark_begin); at != std::string_view::npos; at = text.find(mark_begin)) {
    const std::string_view spelled = text.substr(at, text.find(mark_end, at) + 1 - at);
    result += text.substr(0, at);
    result += replacement(read_mark(spelled)).value_or(std::string(spelled));
    text.remove_prefix(at + spelled.size());
  }
  return result += text;
}

std::string_view SourceTexts::at(SourceLine source) const {
  if (source.line < 1 || source.line > std::ssize(lines[source.file])) return "";
  return lines[source.file][source.line - 1];
}

Statement finish(Statement function, const Variables& variables, const SourceTexts& sources) {
  tidy(function.body, variables);
  Statements whole{std::move(function)};
  assign_names(whole, variables);
  roll_loops(whole.front(), sources);
  return std::move(whole.front());
}

}  // namespace tpusim::exporter
