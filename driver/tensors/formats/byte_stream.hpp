// A part of a file, or bytes in memory, read from front to back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tpusim::driver::formats {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Refuses to read past the end.
  void read(std::span<char> out);
  std::string read(int64_t count);
  [[nodiscard]] int64_t remaining() const { return remaining_; }

 protected:
  explicit ByteStream(int64_t size) : remaining_(size) {}
  virtual void fill(std::span<char> out) = 0;

 private:
  int64_t remaining_;
};

int64_t size_of_file(const std::filesystem::path& file);
// Refuses a range that the file does not hold.
std::unique_ptr<ByteStream> file_range(const std::filesystem::path& file, int64_t offset, int64_t size);
std::unique_ptr<ByteStream> copy_of(std::string_view bytes);

[[noreturn]] void refuse_truncated();
// Reads a number in a header. Refuses one past the end of `bytes`, and a size or offset too large for any file.
int64_t little_endian(std::string_view bytes, size_t offset, size_t width);

}  // namespace tpusim::driver::formats
