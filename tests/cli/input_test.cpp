// Input as people type and save it.
#include <nlohmann/json.hpp>
#include <set>

#include "harness/catch.hpp"
#include "harness/shell.hpp"

namespace tpusim {
namespace {

using testing::shell;

Json printed_document(const testing::Finished& finished) {
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return Json::parse(finished.out);
}

TEST_CASE("sizes and lists need no quotes or brackets") {
  const Json sweep = printed_document(
      shell("tpusim sweep add --timing-only --json --set shape.rows=1k --set sweep.tiling.block_rows=256,0.5k "
            "--set sweep.params.dtype=bf16,f32"));
  std::set<std::string> points;
  for (const Json& point : sweep["points"]) {
    points.insert(point["values"]["tiling.block_rows"].dump() + point["values"]["params.dtype"].get<std::string>());
  }
  CHECK(points == std::set<std::string>{"256bf16", "256f32", "512bf16", "512f32"});
}

TEST_CASE("a split may be pasted from JAX") {
  const auto split_as = [](const std::string& partition) {
    std::string command = "tpusim run add --timing-only --json --set mesh.x=2 --set mesh.y=2";
    for (const std::string tensor : {"a", "b", "out"}) command += " --set split." + tensor + "=" + partition;
    return printed_document(shell(command));
  };
  const Json plain = split_as(R"('[null, ["x", "y"]]')");
  CHECK(split_as(R"sh("PartitionSpec(None, ('x', 'y'))")sh") == plain);
  CHECK(split_as(R"sh('P(None, ("x", "y",),)')sh") == plain);
}

TEST_CASE("view makes the same page of a report in UTF-16") {
  const std::string encoding = GENERATE("UTF-16", "UTF-16LE", "UTF-16BE");
  const testing::Finished viewed = shell(
      "tpusim run add --timing-only --json >a.json && iconv -f UTF-8 -t " + encoding +
      " a.json >b.json && tpusim view a.json --no-open && tpusim view b.json --no-open && cmp a.json.html b.json.html");
  INFO(viewed.out << viewed.err);
  CHECK(viewed.status == 0);
}

TEST_CASE("measurements read the same from a table as from JSON lines") {
  const testing::ScratchFolder folder;
  folder.write("a.jsonl", R"({"job": {"kernel": "add", "chip": "v6e", "shape": {"rows": 1024, "cols": 128}},)"
                          R"( "sweep": "1", "measured_us": 12.5, "source": null, "remark": "warm"})");
  folder.write("a.csv",
               "Times\r\n\r\nKernel;Chip;shape.rows;job.shape.cols;tiling.block_rows;sweep;Measured us;Date\r\n"
               "add;v6e;1k;128;;1;12,5;25.12.2026\r\n;;;\r\n");
  const testing::Finished lines = shell(folder, "tpusim validate a.jsonl --json");
  const testing::Finished table = shell(folder, "tpusim validate a.csv --json");
  CHECK(printed_document(table)["rows"][0]["measured_us"] == 12.5);
  CHECK(printed_document(table) == printed_document(lines));
  CHECK(lines.err.empty());
  CHECK_THAT(table.err, says("warning: not used: date."));
}

TEST_CASE("a table of measurements that could be misread is refused") {
  const auto problem = [](const std::string& table) {
    const testing::ScratchFolder folder;
    folder.write("a.csv", table);
    return shell(folder, "tpusim validate a.csv").err;
  };
  CHECK_THAT(problem("kernel,time\nadd,1\n"), says("a.csv has no column measured_us"));
  CHECK_THAT(problem("kernel,measured_us\nadd,12,5\n"), says("a.csv line 2 has 3 cells"));
  CHECK_THAT(problem("kernel,measured_us\nadd,\"1,030\"\n"), says("no thousands separators"));
  CHECK_THAT(problem("kernel,shape.rows,measured_us\nadd,\"1,536\",1\n"), says("no thousands separators"));
  CHECK_THAT(problem("kernel,tilling.block_rows,measured_us\nadd,8,1\n"), says("did you mean 'tiling.block_rows'?"));
  CHECK_THAT(problem("kernel,Kernel,measured_us\nadd,add,1\n"), says("two columns are named kernel"));
}

}  // namespace
}  // namespace tpusim
