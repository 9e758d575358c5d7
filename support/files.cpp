#include "support/files.hpp"

#include <iconv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

namespace fs = std::filesystem;

std::string to_utf8(std::string bytes, const char* encoding, const std::string& file_name) {
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) refuse("{}: its UTF-16 text is cut short or damaged; save it as UTF-8", file_name);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string shown_path(const fs::path& file) {
  std::error_code ignored;
  const fs::path relative = file.lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? file : relative;
}

fs::path resolve_path(const fs::path& folder, const fs::path& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(folder / path, error);
  // Only the file system knows where ".." leads from a linked folder.
  const fs::path parent = fs::canonical(whole.parent_path(), error);
  return error ? whole.lexically_normal() : parent / whole.filename();
}

bool file_exists(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored) && !fs::is_directory(file, ignored);
}

InputFile open_file(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) refuse("{} is a folder; name a file in it", shown_path(file));
  InputFile stream(std::fopen(file.c_str(), "rb"), [](std::FILE* open) { std::fclose(open); });
  if (!stream) refuse("cannot read {}: {}", shown_path(file), std::strerror(errno));
  return stream;
}

std::string read_file(const fs::path& file) {
  const InputFile stream = open_file(file);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), stream.get())) {
    bytes.append(chunk.data(), count);
    if (std::cmp_greater(bytes.size(), max_file_bytes)) {
      refuse("{} is larger than {}, the limit for files that are not tensors", shown_path(file),
             format_bytes(max_file_bytes));
    }
  }
  if (std::ferror(stream.get()) != 0) refuse("cannot read {}: {}", shown_path(file), std::strerror(errno));
  return bytes;
}

std::string decode_text(std::string_view bytes, const std::string& file_name) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  // UTF-16 without a byte-order mark is recognised by the zero byte in its first character.
  const bool big_endian = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0);
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0);
  std::string text(bytes);
  if (big_endian || little_endian) text = to_utf8(std::move(text), big_endian ? "UTF-16BE" : "UTF-16LE", file_name);
  while (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  size_t kept = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

OutputFile::OutputFile(fs::path file) : file_(std::move(file)) {
  std::error_code error;
  const fs::file_status status = fs::status(file_, error);
  if (fs::is_regular_file(status) && fs::is_symlink(file_, error)) {
    if (fs::path target = fs::canonical(file_, error); !error) file_ = std::move(target);
  }
  if (fs::is_regular_file(status) || !fs::exists(status)) {
    partial_ = fmt::format("{}.{}.partial", file_.string(), getpid());
  }
  stream_ = std::fopen((partial_.empty() ? file_ : partial_).c_str(), "wb");
  if (stream_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!partial_.empty()) std::remove(partial_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail();
  if (!partial_.empty() && std::rename(partial_.c_str(), file_.c_str()) != 0) fail();
  partial_.clear();
}

void OutputFile::fail() const {
  const int reason = errno;
  refuse("cannot write {}: {}", shown_path(file_),
         reason == ENOENT ? "its folder does not exist; make that first" : std::strerror(reason));
}

void write_file(const fs::path& file, std::string_view bytes) {
  OutputFile output(file);
  output.write(bytes);
  output.commit();
}

void check_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::path nearest = resolve_path(".", folder);
  while (!fs::exists(nearest, ignored) && nearest.has_relative_path()) nearest = nearest.parent_path();
  const bool is_folder = fs::is_directory(nearest, ignored);
  if (is_folder && access(nearest.c_str(), W_OK) == 0) return;
  refuse("cannot write in {}: {} is {}; name another folder", folder.string(), shown_path(nearest),
         is_folder ? "read-only" : "a file");
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse("cannot make the folder {}: {}", shown_path(folder), error.message());
}

}  // namespace tpusim
