// Reading and writing files. Every failure is refused with the file's name and the system's reason.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tpusim {

constexpr int64_t max_file_bytes = int64_t{256} << 20;

// The path as messages show it: relative to the working directory, if the file is below that.
std::string shown_path(const std::filesystem::path& file);
// The absolute form of a path that starts at `folder`.
std::filesystem::path resolve_path(const std::filesystem::path& folder, const std::filesystem::path& path);
bool file_exists(const std::filesystem::path& file);

using InputFile = std::unique_ptr<std::FILE, void (*)(std::FILE*)>;
InputFile open_file(const std::filesystem::path& file);
// Reads a whole file of up to max_file_bytes. Tensor files may be larger, and are read in pieces instead.
std::string read_file(const std::filesystem::path& file);
// From UTF-8 or UTF-16 with any line ends, to UTF-8 with Unix line ends and no byte-order mark.
std::string decode_text(std::string_view bytes, const std::string& file_name);

// A file that appears whole, on commit(), or not at all. A device or pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path file);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path partial_;  // empty when writing directly, and once committed
  std::FILE* stream_ = nullptr;
};

void write_file(const std::filesystem::path& file, std::string_view bytes);
// Refuses a folder that could not be made or written in, and changes nothing.
void check_folder(const std::filesystem::path& folder);
void make_folder(const std::filesystem::path& folder);

}  // namespace tpusim
