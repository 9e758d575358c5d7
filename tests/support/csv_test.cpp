#include "support/csv.hpp"

#include "harness/catch.hpp"

namespace tpusim {
namespace {

using Cells = std::vector<std::vector<std::string>>;

Cells cells_of(std::string_view text) {
  Cells cells;
  for (const CsvRow& row : parse_csv(text, "a.csv")) cells.push_back(row.cells);
  return cells;
}

TEST_CASE("a table reads the same however a spreadsheet saved it") {
  for (const char* text : {
           "name,us\n\"a, \"\"b\"\"; c\",12.5\n",
           "\xEF\xBB\xBFname,us,\r\n\r\n \"a, \"\"b\"\"; c\" , 12.5,\r\n,,",
           "```csv\nname,us\n\"a, \"\"b\"\"; c\",12.5\n```\n",
           "sep=;\n\"name\";\"us\"\n\"a, \"\"b\"\"; c\";12,5",
           "# a remark, with 5\" in it\nname\tus\na, \"b\"; c\t12.5\n",
       }) {
    CHECK(cells_of(text) == Cells{{"name", "us"}, {"a, \"b\"; c", "12.5"}});
  }
}

TEST_CASE("a table's rows know their lines") {
  const std::vector<CsvRow> rows = parse_csv("\n\"one\n\n# two\",1\n\nthree,2", "a.csv");
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].cells[0] == "one\n\n# two");
  CHECK(rows[0].line == 2);
  CHECK(rows[1].line == 6);
}

TEST_CASE("a table that could be misread is refused") {
  CHECK_THROWS_WITH(cells_of("a,b\n\"c,1\nd,2\n"), says("a.csv:2: a quote is never closed"));
  CHECK_THROWS_WITH(cells_of("a;b\nc;1.024\n"), says("a.csv:2: the point in 1.024 may mark decimals or thousands"));
  CHECK(cells_of("0.125;1.5;a.csv") == Cells{{"0.125", "1.5", "a.csv"}});
}

}  // namespace
}  // namespace tpusim
