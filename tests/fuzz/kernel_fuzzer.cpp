#include <algorithm>
#include <fstream>
#include <iterator>

#include "compiler/compile.hpp"
#include "exercise.hpp"
#include "support/error.hpp"

namespace {

std::optional<tpusim::compiler::SourceFile> from_library(std::string module, const std::string& /*importer*/) {
  std::ranges::replace(module, '.', '/');
  std::ifstream file(TPUSIM_SOURCE_DIR "/kernels/" + module + ".tile");
  if (!file) return std::nullopt;
  return {{module, {std::istreambuf_iterator(file), {}}}};
}

}  // namespace

namespace tpusim {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(*-identifier-naming)
  try {
    testing::exercise(compiler::compile({.source = {"fuzz.tile", {data, size}},
                                         .resolve_import = from_library,
                                         .chip = testing::small_chip(),
                                         .use_example_shape = true})
                          .program);
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}

}  // namespace tpusim
