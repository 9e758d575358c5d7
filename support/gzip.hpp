// Gzip in a stream, both ways, in constant memory.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming)

namespace tpusim {

// The bytes last only as long as the call.
using ByteSink = std::function<void(std::string_view bytes)>;

// Hands the compressed bytes to `sink`, the last of them in finish(). What the sink refers to must outlive the writer.
class GzipWriter {
 public:
  explicit GzipWriter(ByteSink sink);
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  void write(std::string_view bytes);
  void finish();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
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
