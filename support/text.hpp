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
// Without spaces and line ends at either end. The result is a view of `text`.
std::string_view trimmed(std::string_view text);
// "512 B", "72.00 KiB", "128.0 MiB"
std::string format_bytes(int64_t bytes);
// Like format_bytes(), with enough digits to tell `bytes` from `other`, which stands in the same sentence.
std::string format_bytes_beside(int64_t bytes, int64_t other);

}  // namespace tpusim
