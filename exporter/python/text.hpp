// Python's spelling of names, strings and numbers. Whatever comes from a user's file passes through one of these, and
// so cannot end a string or a comment and become code.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "isa/type.hpp"

namespace tpusim::exporter {

using NameSet = std::set<std::string, std::less<>>;

// The nearest legal name that is no keyword, and hides nothing that an exported module uses.
std::string identifier(std::string_view wanted);
// That name, or if it is taken, `name_2` and so on. The result is added to `taken`.
std::string take_name(std::string_view wanted, NameSet& taken);

std::string string_literal(std::string_view text);
// For the inside of a docstring. Line ends stay.
std::string docstring_text(std::string_view text);
// For a comment of one line.
std::string comment_text(std::string_view text);

std::string float_literal(double number);
// "jnp.bfloat16"
std::string dtype_literal(DType dtype);
// "jax.ShapeDtypeStruct((8, 128), jnp.bfloat16)"
std::string shape_and_dtype(const Type& type);
// "(8, 128)", "(8,)" or "()"
std::string tuple_of(const std::vector<std::string>& items);
std::string tuple_of(const Shape& shape);

// Cuts a line of code into strings, names, numbers and single other characters. They are views of `code`.
std::vector<std::string_view> tokens_of(std::string_view code);

}  // namespace tpusim::exporter
