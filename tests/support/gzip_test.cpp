#include "support/gzip.hpp"

#include <iterator>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim {
namespace {

std::string gzipped(std::string_view text) {
  std::string packed;
  GzipWriter writer([&](std::string_view bytes) { packed += bytes; });
  for (size_t at = 0; at < text.size(); at += 1000) writer.write(text.substr(at, 1000));
  writer.finish();
  return packed;
}

std::string gunzipped(const std::string& bytes) {
  const testing::ScratchFolder folder;
  GzipReader reader(folder.write("a.gz", bytes), [](std::string_view /*bytes*/) {});
  return {std::istreambuf_iterator<char>(&reader), {}};
}

TEST_CASE("gzipped text reads back, and so does plain text") {
  std::string text;
  for (int i = 0; i < 40'000; ++i) text += std::to_string(i * i);
  const std::string packed = gzipped(text);
  CHECK(packed.size() < text.size());
  CHECK((gunzipped(packed) == text));
  CHECK(gunzipped(gzipped("")).empty());
  CHECK(gunzipped("plain") == "plain");
  CHECK_THROWS_WITH(gunzipped(packed.substr(0, packed.size() - 1)), says("a.gz is cut short or damaged"));
}

}  // namespace
}  // namespace tpusim
