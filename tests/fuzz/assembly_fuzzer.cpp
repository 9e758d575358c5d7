#include "assembler/text.hpp"
#include "exercise.hpp"
#include "support/error.hpp"

namespace tpusim {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(*-identifier-naming)
  try {
    testing::exercise(parse_assembly({data, size}, "fuzz.tasm"));
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}

}  // namespace tpusim
