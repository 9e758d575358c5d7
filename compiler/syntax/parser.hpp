// Parses a .tile file into statements.
#pragma once

#include <vector>

#include "compiler/syntax/sources.hpp"
#include "compiler/syntax/tree.hpp"

namespace tpusim::compiler {

std::vector<Statement> parse(const Sources& sources, int file);

// Whether a word of letters, digits and underscores may name something.
bool is_name(std::string_view word);

}  // namespace tpusim::compiler
