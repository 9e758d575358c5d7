// Parses a .tile file into statements.
#pragma once

#include <memory>
#include <vector>

#include "compiler/syntax/sources.hpp"
#include "compiler/syntax/tree.hpp"

namespace tpusim::compiler {

// A file that is parsed again, under the same number and with the same text, shares the statements.
std::shared_ptr<const std::vector<Statement>> parse(const Sources& sources, int file);

// Whether a word of letters, digits and underscores may name something.
bool is_name(std::string_view word);

}  // namespace tpusim::compiler
