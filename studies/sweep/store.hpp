// The folder of finished results, from which a sweep resumes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "studies/sweep/point.hpp"

namespace tpusim::sweep {

// Sixteen hexadecimal digits. They may differ between builds, which is harmless: the executable is part of every key.
std::string digest(std::string_view bytes);

// Each result is a file that appears whole or not at all, named after all that it was made from. So nothing goes stale,
// and any number of sweeps may share a folder.
class Store {
 public:
  explicit Store(const std::filesystem::path& folder);

  // Covers the point's identity, its files' contents and this executable.
  std::string key_of(std::string_view phase, const Prepared& point);

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void keep(const std::string& key, std::string_view result) const;

 private:
  std::filesystem::path folder_;
  std::string build_;
  std::map<std::string, std::string> file_digests_;
};

}  // namespace tpusim::sweep
