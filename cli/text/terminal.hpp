// Writing to the terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/figures.hpp"

namespace tpusim::cli {

// To standard output. Refuses to go on if that fails, as on a full disk.
void print(std::string_view text);
// To the file if there is one, else to standard output.
void print_to(const std::optional<std::string>& file, std::string_view text);
// "error: ..." or "warning: ...", to standard error.
void print_problem(std::string_view severity, std::string_view message);

// Text from a user's file, with its control characters replaced so that it cannot drive the terminal.
std::string printable(std::string_view text);

enum class Style : uint8_t { bold, good, bad, caution };
// Plain unless standard output is a terminal and NO_COLOR is unset.
std::string styled(Style style, const std::string& text);

// A share as a bar of fixed width.
std::string format_bar(double share);

}  // namespace tpusim::cli
