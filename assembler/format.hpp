// What the writers and readers of both forms agree on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "support/error.hpp"

namespace tpusim::assembler {

constexpr int64_t text_version = 1;
constexpr int64_t binary_version = 2;
constexpr int64_t max_file_bytes = int64_t{64} << 20;

// As in PNG, the odd bytes show up a transfer that took the file for text.
constexpr std::string_view binary_magic = "\x89TBIN\r\n\x1a";

// In the order of Role, Space and Fill::Kind. Explicit values are written as a list, with no keyword.
constexpr std::array<std::string_view, 5> role_keywords{"input", "output", "inout", "temporary", "constant"};
constexpr std::array<std::string_view, 4> space_keywords{"hbm", "vmem", "smem", "semaphore"};
constexpr std::array<std::string_view, 4> fill_keywords{"normal", "uniform", "shuffled", "rising"};

inline void check_file_size(std::string_view bytes, std::string_view file_name) {
  if (std::ssize(bytes) <= max_file_bytes) return;
  refuse("{} is larger than the {} MiB that a program may be; roll its code into loops", file_name,
         max_file_bytes >> 20);
}

}  // namespace tpusim::assembler
