// Turns JSON as people write it into JSON as the standard has it.
#pragma once

#include <string>

namespace tpusim {

constexpr size_t max_json_depth = 64;

// Blanks out comments and trailing commas. Puts quotes around sizes such as 8k, and around the Infinity and NaN that
// Python writes, so that they matter only to code that reads their key. Every line keeps its number.
// Refuses a repeated key and deep nesting. Any other bad syntax is left for the parser.
std::string strict_json(std::string text, const std::string& file_name);

}  // namespace tpusim
