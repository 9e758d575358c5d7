#include "support/text.hpp"

#include "harness/catch.hpp"

namespace tpusim {
namespace {

TEST_CASE("two amounts in one sentence get enough digits to differ") {
  constexpr int64_t mib = 1 << 20;
  CHECK(format_bytes(512) == "512 B");
  CHECK(format_bytes(mib + 512) == "1.00 MiB");
  CHECK(format_bytes_beside(mib + 512, mib) == "1.0005 MiB");
  CHECK(format_bytes_beside(mib, mib + 512) == "1.0000 MiB");
  CHECK(format_bytes_beside(mib - 4, mib) == "1023.996 KiB");
  CHECK(format_bytes_beside(2 * mib, mib) == "2.00 MiB");
  CHECK(format_bytes_beside(mib, mib) == "1.00 MiB");
}

}  // namespace
}  // namespace tpusim
