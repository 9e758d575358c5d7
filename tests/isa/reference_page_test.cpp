// Generates the instruction reference of docs/isa.md from the table.
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "harness/catch.hpp"
#include "isa/opcode.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

std::string form_of(const OpcodeInfo& row) {
  static const std::map<char, std::string> kinds{{'s', "scalar"}, {'i', "integer"}, {'l', "label"}, {'m', "view"},
                                                 {'x', "text"},   {'t', "tile"},    {'v', "value"}};
  std::string result;
  std::vector<std::string> operands;
  for (const char letter : row.operands) {
    if (letter == 'S' || letter == 'T') {
      result = letter == 'S' ? "s = " : "t = ";
    } else if (letter == '*') {
      operands.back() += "...";
    } else {
      operands.push_back(kinds.at(letter));
    }
  }
  return fmt::format("{}{}{}{}", result, row.mnemonic, operands.empty() ? "" : " ", join(operands));
}

std::string reference() {
  std::string text;
  for (size_t unit = 0; unit < unit_table.size(); ++unit) {
    text += fmt::format("\n### {}\n\n| No. | Form | Slots | Meaning |\n|---|---|---|---|\n", unit_table[unit].title);
    for (const OpcodeInfo& row : instruction_table) {
      if (row.unit != static_cast<Unit>(unit)) continue;
      text +=
          fmt::format("| {} | `{}` | {} | {} |\n", static_cast<int>(row.opcode), form_of(row), row.slots, row.summary);
    }
  }
  return text + "\n";
}

TEST_CASE("the reference page follows the instruction table", "[docs]") {
  const std::string path = TPUSIM_SOURCE_DIR "/docs/isa.md";
  const std::string opening = "<!-- Generated from isa/instructions.def: begin -->\n";
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const size_t begin = page.find(opening);
  const size_t end = page.find("<!-- Generated from isa/instructions.def: end -->");
  REQUIRE(end != std::string::npos);
  REQUIRE(begin < end);

  const std::string fresh = page.substr(0, begin) + opening + reference() + page.substr(end);
  if (std::getenv("TPUSIM_UPDATE_DOCS") != nullptr) {
    std::ofstream(path) << fresh;
  } else if (page != fresh) {
    FAIL("docs/isa.md is stale; run TPUSIM_UPDATE_DOCS=1 build/tests/isa_tests \"[docs]\"");
  }
}

TEST_CASE("no two instructions share a mnemonic") {
  std::set<std::string_view> seen;
  for (const OpcodeInfo& row : instruction_table) CHECK(seen.insert(row.mnemonic).second);
}

}  // namespace
}  // namespace tpusim
