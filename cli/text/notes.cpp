#include "cli/text/notes.hpp"

#include <algorithm>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {
namespace {

std::string styled_by_level(driver::Note::Level level, const std::string& text) {
  switch (level) {
    case driver::Note::Level::good: return styled(Style::good, text);
    case driver::Note::Level::caution: return styled(Style::caution, text);
    case driver::Note::Level::bad: return styled(Style::bad, text);
    case driver::Note::Level::info: break;
  }
  return printable(text);
}

}  // namespace

std::string notes_text(const std::vector<driver::Note>& notes) {
  std::string text;
  for (const driver::Note& note : notes) {
    const size_t topic_end = std::min(note.text.find_first_of(":\n"), note.text.size());
    text += styled_by_level(note.level, note.text.substr(0, topic_end)) + printable(note.text.substr(topic_end)) + "\n";
  }
  return text;
}

}  // namespace tpusim::cli
