#include "support/files.hpp"

#include <filesystem>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim {
namespace {

using namespace std::string_view_literals;

TEST_CASE("text decodes to UTF-8 with Unix line ends") {
  CHECK(decode_text("\xEF\xBB\xBFone\r\ntwo\rthree\n", "a.txt") == "one\ntwo\nthree\n");
  CHECK(decode_text("\xFF\xFE\xAC\x20\r\0\n\0"sv, "a.txt") == "€\n");
  CHECK(decode_text("\xFE\xFF\xD8\x3D\xDE\x00"sv, "a.txt") == "😀");
  CHECK(decode_text("", "a.txt").empty());
  CHECK_THROWS_WITH(decode_text("\xFF\xFEx\0y"sv, "a.txt"), says("a.txt: its UTF-16 text is cut short or damaged"));
}

TEST_CASE("an output file appears whole or not at all") {
  const testing::ScratchFolder folder;
  const std::string file = folder.write("out.txt", "old");
  {
    OutputFile abandoned(file);
    abandoned.write(std::string(1 << 20, 'x'));
    CHECK(read_file(file) == "old");
  }
  CHECK(read_file(file) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

  std::filesystem::create_symlink(file, folder / "link");
  write_file(folder / "link", "new");
  CHECK(read_file(file) == "new");
  CHECK_THROWS_WITH(write_file(folder / "absent/out.txt", ""), says("its folder does not exist"));
  CHECK_THROWS_WITH(read_file(folder.path()), says("is a folder"));
}

}  // namespace
}  // namespace tpusim
