#include "driver/tensors/tensor_file.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

#include <nlohmann/json.hpp>

namespace tpusim::driver {
namespace {

// As a job reads the input `lengths` from `file` + `part`.
Tensor lengths_from(const std::string& file, const std::string& text, const std::string& part = "") {
  const testing::ScratchFolder folder;
  folder.write(file, text);
  const TensorSource source = read_tensor_source(file + part, folder.path(), "inputs.lengths");
  return read_tensor(std::get<TensorPath>(source), "lengths", DType::i32);
}

TEST_CASE("a list of integers reads the same from any text file") {
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.json", "[100, 2k, 3]"},
      {"a.json", R"({"n":   {"x": 1}, "pages": [1], "lengths": [100, 2048, 3]})"},
      {"a.txt", "100\n2048\n\n3"},
      {"a.txt", "100 2_048  3\n"},
      {"a.txt", "[100, 2048, 3]\n"},
      {"a.txt", "# lengths\n1.000000000000000000e+02\n2.048e+03\n3.0\n"},
      {"a.CSV", "100,2048,3\r\n"},
      {"a.csv", "tokens\r\n100\r\n2048\r\n3\r\n"},
      {"a.csv", "id;Length;cost\n1;100;0,5\n2;2048;\n3;3;1,5\n"},
      {"a.csv", "prompt,tokens\n\"a, b\",100\nc,2048\nd,3\n"},
      {"a.csv", ",0\n0,100\n1,2048\n2,3\n"}};
  for (const auto& [file, text] : files) {
    INFO(text);
    const Tensor lengths = lengths_from(file, text);
    CHECK(lengths.type.shape == Shape{3});
    CHECK(lengths.integers() == std::vector<int32_t>{100, 2048, 3});
  }
  CHECK(lengths_from("a.tsv", "in\tout\n1\t2\n3\t4\n", ":out").integers() == std::vector<int32_t>{2, 4});
}

TEST_CASE("lines of several integers are a table's rows") {
  for (const char* text : {"0,1,2\n3,4,5\n", "0 1 2\n3 4 5\n", "[[0, 1, 2], [3, 4, 5]]"}) {
    const Tensor pages = lengths_from("a.txt", text);
    CHECK(pages.type.shape == Shape{2, 3});
    CHECK(pages.integers() == std::vector<int32_t>{0, 1, 2, 3, 4, 5});
  }
}

TEST_CASE("a text table that could be misread is refused by line") {
  const auto read = [](const std::string& text) { return lengths_from("a.csv", text); };
  CHECK_THROWS_WITH(read("in,out\n1,2\n"),
                    says("no column 'lengths'; choose from in, out (name one as \"a.csv:NAME\")"));
  CHECK_THROWS_WITH(read("NaN\n1\n"), says("a.csv: a value on line 1 is \"NaN\""));
  CHECK_THROWS_WITH(read("id,length\n1,\n2,5\n"), says("line 2 is \"\""));
  CHECK_THROWS_WITH(read("length\n1.5\n"), says("line 2 is 1.5, but a list holds integers"));
  CHECK_THROWS_WITH(read("length\n1,700\n"), says("line 2 has 2 values, but line 1 names 1"));
  CHECK_THROWS_WITH(read("\"1,700\"\n"), says("no thousands separators"));
  CHECK_THROWS_WITH(read("1,2\n3\n"), says("line 2 has 1 values, and line 1 has 2"));
  CHECK_THROWS_WITH(read("id,length\na,1\nb,2\nTotal,3\n"), says("line 4 is a row of totals"));
  CHECK_THROWS_WITH(read("Requests\n\nlength\n1\n"),
                    says("line 3 has no number, but \"length\"; only one row of names"));
  CHECK_THROWS_WITH(read("length\n"), says("it holds no numbers"));
  CHECK_THROWS_WITH(read("4294967296"), says("does not fit 32 bits"));
}

}  // namespace
}  // namespace tpusim::driver
