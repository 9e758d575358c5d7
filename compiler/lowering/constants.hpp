// Python's operators on values that are known when compiling.
#pragma once

#include <string_view>

#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// Also takes "min", "max", "quot", "rem" and "shift_logical". Refuses an integer that overflows 64 bits.
Value fold_binary(std::string_view symbol, const Value& left, const Value& right);

// Clips a slice to a length, as Python does. The size may be 0.
Range resolve(const Slice& slice, int64_t length);
// Counts a negative index from the end, and refuses one that is outside.
int64_t resolve_index(int64_t index, int64_t length, std::string_view what);
Value index_list(const Values& list, const Value& index);

[[noreturn]] void refuse_operands(std::string_view symbol, const Value& left, const Value& right);

}  // namespace tpusim::compiler
