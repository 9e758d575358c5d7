// The files that are compiled into the executable, so that a copy of it works from any directory.
// driver/CMakeLists.txt lists them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim::driver {

struct EmbeddedFile {
  std::string_view path;  // "kernels/matmul.tile"
  std::string_view text;
};

std::span<const EmbeddedFile> embedded_files();
std::optional<std::string_view> find_embedded(std::string_view path);
// Of the files directly in a folder, sorted: ("configs/chips", ".json") gives "v2", "v3" and so on.
std::vector<std::string> embedded_names(std::string_view folder, std::string_view extension);

}  // namespace tpusim::driver
