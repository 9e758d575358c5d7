#include "cli/text/verification.hpp"

#include <fmt/core.h>

#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "isa/type.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

std::string writer_text(const driver::Writer& writer, bool names_stages) {
  std::string text = writer.step.empty() ? "no grid step" : "grid step";
  for (const auto& [axis, index] : writer.step) text += fmt::format(" {}={}", axis, index);
  return names_stages ? text + " of " + writer.stage : text;
}

std::string mismatches_text(const driver::Verification& verification, bool names_stages) {
  Table table("lrrl");
  table.add_heading({"Worst elements", "got", "expected", "written by"});
  for (const driver::Mismatch& element : verification.worst) {
    table.add({element.output + to_string(element.index), fmt::format("{:.6g}", element.got),
               fmt::format("{:.6g}", element.expected),
               element.writer ? writer_text(*element.writer, names_stages) : "nothing"});
  }
  return "\n" + table.text();
}

}  // namespace

std::string verification_text(const driver::Verification& verification, bool names_stages) {
  const size_t first_word = verification.text.find(' ');
  std::string text = styled(verification.passed ? Style::good : Style::bad, verification.text.substr(0, first_word)) +
                     printable(verification.text.substr(std::min(first_word, verification.text.size())));
  for (const std::string& pattern : verification.patterns) text += "\n  " + printable(pattern);
  text += "\nChecked: " + printable(verification.checked);
  if (!verification.unverified.empty())
    text += fmt::format("\n{}: {}", styled(Style::caution, "Not verified"), printable(join(verification.unverified)));
  return text + "\n" + (verification.passed ? "" : mismatches_text(verification, names_stages));
}

}  // namespace tpusim::cli
