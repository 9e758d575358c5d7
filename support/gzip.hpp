// Gzip in a stream, both ways, in constant memory.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

struct z_stream_s;  // NOLINT(readability-identifier-naming)
struct gzFile_s;    // NOLINT(readability-identifier-naming)

namespace tpusim {

using ByteSink = std::function<void(std::string_view bytes)>;

class GzipWriter {
 public:
  explicit GzipWriter(ByteSink sink);
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  void write(std::string_view bytes);
  void finish();

 private:
  void compress(std::string_view bytes, int flush);

  ByteSink sink_;
  std::unique_ptr<z_stream_s> stream_;
};

// Reads a file, gzipped or not, and shows each piece to `observer` on the way. Refuses one that is damaged.
class GzipReader : public std::streambuf {
 public:
  GzipReader(const std::filesystem::path& file, ByteSink observer);

 protected:
  int_type underflow() override;

 private:
  std::string name_;
  ByteSink observer_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
};

}  // namespace tpusim
