// Writing to the terminal, and how figures read there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

// "1,234,567"
std::string format_count(int64_t count);
// "61.2 µs", "5.02 ms"
std::string format_time(double microseconds);
// "17.2 G", to go before a unit
std::string format_metric(double value);
// "71%", "2.4%"
std::string format_share(double share);
// "1.25x", or "-" against zero
std::string format_ratio(double value, double base);
// A share as a bar of fixed width.
std::string format_bar(double share);

}  // namespace tpusim::cli
