#include "driver/embedded.hpp"

#include <algorithm>
#include <filesystem>

namespace tpusim::driver {

std::optional<std::string_view> find_embedded(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return file.text;
  }
  return std::nullopt;
}

std::vector<std::string> embedded_names(std::string_view folder, std::string_view extension) {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    const std::filesystem::path path(file.path);
    if (path.parent_path() == folder && path.extension() == extension) names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tpusim::driver
