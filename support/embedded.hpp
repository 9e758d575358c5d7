// The files that are compiled into the executable, so that a copy of it works from any directory.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

struct EmbeddedFile {
  std::string_view path;  // "kernels/layers/matmul.tile"
  std::string_view text;
};

// Defined by the target that calls tpusim_embed(), which lists the files. They last as long as the program.
std::span<const EmbeddedFile> embedded_files();

// The text lasts as long as the program.
inline std::optional<std::string_view> find_embedded(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return file.text;
  }
  return std::nullopt;
}

// The sorted names of the files directly in a folder: ("configs/chips", ".json") gives "v2", "v3" and so on.
inline std::vector<std::string> embedded_names(std::string_view folder, std::string_view extension) {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    const std::filesystem::path path(file.path);
    if (path.parent_path() == folder && path.extension() == extension) names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tpusim
