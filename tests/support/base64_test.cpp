#include "support/base64.hpp"

#include "harness/catch.hpp"

namespace tpusim {
namespace {

TEST_CASE("base64 pads a last group of any length") {
  CHECK(base64("").empty());
  CHECK(base64("t") == "dA==");
  CHECK(base64("tp") == "dHA=");
  CHECK(base64("tpusim") == "dHB1c2lt");
  CHECK(base64("\xFB\xFF\xBF\x80") == "+/+/gA==");
}

}  // namespace
}  // namespace tpusim
