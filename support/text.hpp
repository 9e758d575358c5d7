// Small pieces of wording that every folder's messages share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tpusim {

std::string join(std::span<const std::string> words, std::string_view separator = ", ");
std::string join(std::span<const int64_t> numbers, std::string_view separator = ", ");
std::string lower_case(std::string_view text);
// "512 B", "72.0 KiB", "16.1 MiB"
std::string format_bytes(int64_t bytes);

}  // namespace tpusim
