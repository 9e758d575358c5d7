// Between the values that a job gives and those of the language.
#pragma once

#include <string>

#include "compiler/lowering/value.hpp"
#include "isa/settings.hpp"

namespace tpusim::compiler {

Value from_setting(const Setting& setting);
Setting to_setting(const Value& value);

// Reads a job's value as the kind of `example`, so that 512.0 and "512" serve as integers. `key` is for the message.
Value read_as(const Setting& setting, const Value& example, const std::string& key);
// A dimension or a tiling key.
int64_t read_size(const Value& value, const std::string& key);

// A generator, one number or a list of integers, for the input `name`.
Fill to_fill(const Value& generator, const Type& type, const std::string& name);

}  // namespace tpusim::compiler
