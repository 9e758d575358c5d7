#include "driver/tensors/formats/byte_stream.hpp"

#include <cstdio>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::driver::formats {
namespace {

class FileRange final : public ByteStream {
 public:
  FileRange(const std::filesystem::path& file, int64_t offset, int64_t size)
      : ByteStream(size), file_(open_file(file)) {
    if (fseeko(file_.get(), offset, SEEK_SET) != 0) refuse_truncated();
  }

 private:
  void fill(std::span<char> out) override {
    if (std::fread(out.data(), 1, out.size(), file_.get()) != out.size()) refuse_truncated();
  }

  InputFile file_;
};

class BytesInMemory final : public ByteStream {
 public:
  explicit BytesInMemory(std::string_view bytes) : ByteStream(std::ssize(bytes)), bytes_(bytes) {}

 private:
  void fill(std::span<char> out) override { taken_ += bytes_.copy(out.data(), out.size(), taken_); }

  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace

void ByteStream::read(std::span<char> out) {
  if (std::ssize(out) > remaining_) refuse_truncated();
  remaining_ -= std::ssize(out);
  if (!out.empty()) fill(out);
}

std::string ByteStream::read(int64_t count) {
  if (count > remaining_ || count > max_file_bytes) refuse_truncated();
  std::string bytes(count, '\0');
  read(bytes);
  return bytes;
}

int64_t size_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);
  if (error) refuse("cannot read it: {}", error.message());
  return static_cast<int64_t>(size);
}

std::unique_ptr<ByteStream> file_range(const std::filesystem::path& file, int64_t offset, int64_t size) {
  if (offset < 0 || size < 0 || size > size_of_file(file) - offset) refuse_truncated();
  return std::make_unique<FileRange>(file, offset, size);
}

std::unique_ptr<ByteStream> copy_of(std::string_view bytes) { return std::make_unique<BytesInMemory>(bytes); }

void refuse_truncated() { refuse("the file is truncated or damaged; save or copy it again"); }

int64_t little_endian(std::string_view bytes, size_t offset, size_t width) {
  constexpr uint64_t beyond_any_file = uint64_t{1} << 60;
  if (offset + width > bytes.size()) refuse_truncated();
  uint64_t value = 0;
  for (size_t i = width; i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[offset + i]);
  if (value >= beyond_any_file) refuse_truncated();
  return static_cast<int64_t>(value);
}

}  // namespace tpusim::driver::formats
