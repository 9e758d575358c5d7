#include "support/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "support/error.hpp"

namespace tpusim {
namespace {

constexpr unsigned piece_bytes = 1U << 16;

}  // namespace

GzipWriter::GzipWriter(ByteSink sink) : sink_(std::move(sink)), stream_(std::make_unique<z_stream>()) {
  constexpr int level = 3;
  constexpr int window_bits_for_gzip = MAX_WBITS + 16;
  if (deflateInit2(stream_.get(), level, Z_DEFLATED, window_bits_for_gzip, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipWriter::~GzipWriter() { deflateEnd(stream_.get()); }

void GzipWriter::write(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += piece_bytes) compress(bytes.substr(done, piece_bytes), Z_NO_FLUSH);
}

void GzipWriter::finish() { compress({}, Z_FINISH); }

void GzipWriter::compress(std::string_view bytes, int flush) {
  std::array<char, piece_bytes> output{};
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(output.data());
    stream_->avail_out = piece_bytes;
    deflate(stream_.get(), flush);
    sink_({output.data(), piece_bytes - stream_->avail_out});
  } while (stream_->avail_out == 0);
}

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
