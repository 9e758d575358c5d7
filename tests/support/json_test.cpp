#include "support/json.hpp"

#include <nlohmann/json.hpp>

#include "driver/job/settings.hpp"
#include "harness/catch.hpp"

namespace tpusim::driver {
namespace {

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_CASE("JSON reads the same however it was saved") {
  const Json clean = Json::parse(R"({"path": "é//😀 # /* ,]", "list": [1, 2]})");
  const std::u16string wide = uR"({"path": "é//😀 # /* ,]", "list": [1, 2]})";
  for (const std::string& bytes : {
           "\xEF\xBB\xBF" + clean.dump(),
           std::string("{\r\n\"path\": \"é//😀 # /* ,]\", // why\r\n\"list\": [1, 2]}\r\n"),
           std::string("# old Mac\r{\"path\": \"é//😀 # /* ,]\", /* \"list\": */ \"list\": [1, 2, /**/ ], }"),
           utf16(u"\uFEFF" + wide, false),
           utf16(u"\uFEFF" + wide, true),
           utf16(wide, false),
           utf16(wide, true),
       }) {
    CHECK(parse_json(bytes, "a.json") == clean);
  }
}

TEST_CASE("bad JSON is refused with its place") {
  const auto parse = [](const std::string& text) { return parse_json(text, "a.json"); };
  CHECK_THROWS_WITH(parse("/* one\ntwo */ {\n  \"a\": oops}"),
                    says("a.json:3:8: not valid JSON") && says("text in double quotes\n    \"a\": oops}"));
  CHECK_THROWS_WITH(parse("{\"a\": {\"b\": 1},\n\"b\": 2, \"a\": 3}"), says("a.json:2: the key \"a\" is repeated"));
  CHECK_THROWS_WITH(parse("{\"a\": 1"), says("unexpected end of input"));
  CHECK_THROWS_WITH(parse("{\"a\": \"\\"), says("not valid JSON"));
  CHECK_THROWS_WITH(parse("{} /* and"), says("never closed"));
  CHECK_THROWS_WITH(parse(" // nothing\n"), says("a.json is empty"));
  CHECK_THROWS_WITH(parse("[1e999]"), says("too large"));
  CHECK_THROWS_WITH(parse(std::string(100'000, '[')), says("nested more than 64 deep"));
  CHECK(parse(R"([{"a": 1}, {"a": 2}])").size() == 2);
}

TEST_CASE("a value may be spelled several ways") {
  for (const Json& value : {Json(512), Json(512.0), Json("512"), Json(" 5.12e2 ")}) {
    CHECK(as_integer(value, "n") == 512);
    CHECK(as_setting(value, "n") == Setting(int64_t{512}));
  }
  for (const char* spelling : {"bf16", "BF16", "bfloat16", "torch.bfloat16"}) {
    CHECK(as_setting(spelling, "dtype") == Setting("bf16"));
  }
  CHECK(as_setting("True", "causal") == Setting(true));
  CHECK(as_setting("0.5", "scale") == Setting(0.5));
  CHECK(as_setting("none", "activation") == Setting("none"));
  CHECK(as_setting("None", "soft_cap") == Setting());
  CHECK_THROWS_WITH(as_integer(512.5, "n"), "n is 512.5; give a whole number");
  CHECK_THROWS_WITH(as_integer(UINT64_MAX, "n"), says("give a whole number"));
  CHECK_THROWS_WITH(as_boolean(2, "tune"), "tune is 2; give true or false");
  CHECK_THROWS_WITH(check_keys({{"bacth", 1}}, {"batch", "mode"}, "m.json"),
                    "m.json: unknown key 'bacth'; did you mean 'batch'?");
}

TEST_CASE("a size may have a suffix or underscores") {
  for (const char* size : {"8k", "8K", "8_192", " 8k "}) CHECK(as_integer(size, "n") == 8192);
  CHECK(as_integer("1.5k", "n") == 1536);
  CHECK(as_integer("1M", "n") == 1048576);
  for (const char* text : {"k", "8kk", "_8", "8__192", "8_", "1.2k", "1m", "8 k", "1e300k"}) CHECK_FALSE(numeric(text));
  CHECK_THROWS_WITH(as_integer("8,192", "n"), says("no thousands separators"));
}

TEST_CASE("sizes and what Python writes for infinity need no quotes") {
  const Json read =
      parse_json(R"({"a": [8k,8_192, -1e-3], "b": [0.0, Infinity, -Infinity,NaN], "NaN": "8k"})", "a.json");
  CHECK(read.dump() == R"({"a":["8k","8_192",-0.001],"b":[0.0,"Infinity","-Infinity","NaN"],"NaN":"8k"})");
  CHECK_THROWS_WITH(as_number(read["b"][1], "eps"), R"(eps is "Infinity"; give a number)");
}

TEST_CASE("only numbers with commas between them are taken for a list") {
  CHECK(parse_value("100, 2k,", "n").dump() == R"([100,"2k"])");
  CHECK(parse_value("a,b.npy", "n") == "a,b.npy");
  CHECK(parse_value(R"("1,2")", "n") == "1,2");
  CHECK(split_list("bf16, true,1").dump() == R"(["bf16",true,1])");
}

TEST_CASE("an assignment sets a dotted key") {
  Json document{{"a", 1}};
  for (const char* assignment : {"b.c=[1, 2,]", "b.d=v5e", "b.e=a=b", "a=true"}) {
    const auto [key, value] = parse_assignment(assignment);
    set_path(document, key, value);
  }
  CHECK(document.dump() == R"({"a":true,"b":{"c":[1,2],"d":"v5e","e":"a=b"}})");
  CHECK_THROWS_WITH(set_path(document, "a.x", 1), says("a is true, which has no keys"));
  CHECK_THROWS_WITH(parse_assignment("block_q"), says("give KEY=VALUE"));
}

}  // namespace
}  // namespace tpusim::driver
