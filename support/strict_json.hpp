// Turns JSON as people write it into JSON as the standard has it.
#pragma once

#include <string>

namespace tpusim {

constexpr size_t max_json_depth = 64;

// Blanks out comments and trailing commas, so that every line and column stays where it was.
// Refuses a repeated key and deep nesting. Any other bad syntax is left for the parser.
std::string strict_json(std::string text, const std::string& file_name);

}  // namespace tpusim
