#include "support/gzip.hpp"

#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "support/error.hpp"

namespace tpusim {
namespace {

constexpr unsigned piece_bytes = 1U << 16;

}  // namespace

struct GzipWriter::Stream : z_stream {
  // With these arguments, zlib can fail only for lack of memory.
  explicit Stream(ByteSink sink) : z_stream{}, output(std::move(sink)) {
    constexpr int level = 3;
    constexpr int with_gzip_header = 16;
    if (deflateInit2(this, level, Z_DEFLATED, MAX_WBITS + with_gzip_header, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~Stream() { deflateEnd(this); }

  void pack(std::string_view bytes, int flush) {
    next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    avail_in = static_cast<uInt>(bytes.size());
    do {
      next_out = reinterpret_cast<Bytef*>(piece.data());
      avail_out = piece_bytes;
      deflate(this, flush);
      if (avail_out < piece_bytes) output({piece.data(), piece_bytes - avail_out});
    } while (avail_out == 0);
  }

  ByteSink output;
  std::string piece = std::string(piece_bytes, '\0');
};

GzipWriter::GzipWriter(ByteSink sink) : stream_(std::make_unique<Stream>(std::move(sink))) {}

GzipWriter::~GzipWriter() = default;

void GzipWriter::write(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += piece_bytes)
    stream_->pack(bytes.substr(done, piece_bytes), Z_NO_FLUSH);
}

void GzipWriter::finish() { stream_->pack({}, Z_FINISH); }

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
