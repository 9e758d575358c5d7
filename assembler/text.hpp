// The text form of a program (.tasm), both ways. docs/isa.md gives the syntax.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "isa/program.hpp"

namespace tpusim {

// Refuses, with file:line:column, anything but a valid program.
Program parse_assembly(std::string_view text, const std::string& file_name);

// `source_texts`, by file name, become comments above the instructions that their lines produced.
std::string write_assembly(const Program& program, const std::map<std::string, std::string>& source_texts = {});

}  // namespace tpusim
