#include "support/gzip.hpp"

#include <zlib.h>

#include <boost/iostreams/concepts.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <cerrno>
#include <cstring>
#include <utility>

#include "support/error.hpp"

namespace tpusim {
namespace {

constexpr unsigned piece_bytes = 1U << 16;

}  // namespace

// Boost's compressor, and the device that it writes to.
struct GzipWriter::Stream : boost::iostreams::sink {
  static constexpr int level = 3;

  std::streamsize write(const char* bytes, std::streamsize size) const {
    output({bytes, static_cast<size_t>(size)});
    return size;
  }

  ByteSink output;
  boost::iostreams::gzip_compressor compressor{level, piece_bytes};
};

GzipWriter::GzipWriter(ByteSink sink) : stream_(std::make_unique<Stream>()) { stream_->output = std::move(sink); }

GzipWriter::~GzipWriter() = default;

void GzipWriter::write(std::string_view bytes) { stream_->compressor.write(*stream_, bytes.data(), std::ssize(bytes)); }

void GzipWriter::finish() { stream_->compressor.close(*stream_, std::ios::out); }

GzipReader::GzipReader(const std::filesystem::path& file, ByteSink observer)
    : name_(file.string()),
      observer_(std::move(observer)),
      file_(gzopen(file.c_str(), "rb"), gzclose),
      buffer_(piece_bytes, '\0') {
  if (!file_) refuse("cannot read {}: {}", name_, std::strerror(errno));
}

GzipReader::int_type GzipReader::underflow() {
  const int size = gzread(file_.get(), buffer_.data(), piece_bytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse("cannot read {}: {}", name_, std::strerror(errno));
  if (status != Z_OK) refuse("{} is cut short or damaged; write it again", name_);
  if (size == 0) return traits_type::eof();

  observer_({buffer_.data(), static_cast<size_t>(size)});
  setg(buffer_.data(), buffer_.data(), buffer_.data() + size);
  return traits_type::to_int_type(buffer_.front());
}

}  // namespace tpusim
