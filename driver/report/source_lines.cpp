#include "driver/report/source_lines.hpp"

#include <algorithm>
#include <map>
#include <string_view>

namespace tpusim::driver {
namespace {

std::vector<std::string_view> unindented_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    start = std::min(text.find_first_not_of(" \t", start), end);
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

}  // namespace

std::vector<LineCycles> cycles_by_line(const CompiledJob& compiled, const traces::Counters& counters) {
  const Program& program = compiled.program;
  std::map<SourceLine, LineCycles> charged;
  for (size_t stage = 0; stage < counters.stages.size(); ++stage) {
    const std::vector<Instruction>& code = program.stages[stage].code;
    for (size_t i = 0; i < code.size(); ++i) {
      LineCycles& line = charged[code[i].source.line == 0 ? SourceLine{} : code[i].source];
      const sim::CyclesByCause& causes = counters.stages[stage].instructions[i];
      for (size_t cause = 0; cause < causes.size(); ++cause) {
        line.causes[cause] += causes[cause];
        line.cycles += causes[cause];
      }
    }
  }

  std::map<std::string, std::vector<std::string_view>> texts;
  for (const compiler::SourceFile& file : compiled.sources) texts[file.name] = unindented_lines(file.text);
  std::vector<LineCycles> lines;
  for (auto& [source, line] : charged) {
    if (line.cycles == 0) continue;
    if (source.line != 0) {
      line.file = program.files[source.file];
      line.line = source.line;
      if (line.line <= std::ssize(texts[line.file])) line.text = texts[line.file][line.line - 1];
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tpusim::driver
