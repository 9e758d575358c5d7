// What keeps a compilation short and small. Each lies far above any real kernel; docs/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "isa/validate/validate.hpp"

namespace tpusim::limits {

constexpr size_t source_bytes = size_t{16} << 20;
constexpr size_t source_files = 100;
constexpr size_t declarations = 1024;
constexpr int syntax_depth = 200;  // of expressions, and of blocks
constexpr int call_depth = 600;    // of calls, with the expressions and blocks around them
constexpr int list_depth = 32;
constexpr int64_t list_size = 1 << 20;  // with nested lists and the letters of strings
constexpr int unrolled_instructions = 500'000;
constexpr int64_t block_buffers = 16;

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr int64_t compile_steps = 30'000;  // or a fuzzer would spend minutes on one input
#else
constexpr int64_t compile_steps = 20'000'000;
#endif

}  // namespace tpusim::limits
