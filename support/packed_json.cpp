#include "support/packed_json.hpp"

#include <zlib.h>

#include <new>
#include <nlohmann/json.hpp>

namespace tpusim {

std::string one_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

// With buffers of these sizes, zlib can fail only for lack of memory.
PackedJson::PackedJson(const Json& value) {
  const std::string text = one_line(value);
  uLongf size = compressBound(text.size());
  std::string buffer(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(buffer.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
                text.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  deflated_ = buffer.substr(0, size);
  text_size_ = text.size();
}

Json PackedJson::unpack() const {
  if (text_size_ == 0) return nullptr;
  std::string text(text_size_, '\0');
  uLongf size = text_size_;
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &size, reinterpret_cast<const Bytef*>(deflated_.data()),
                 deflated_.size()) != Z_OK)
    throw std::bad_alloc();
  return Json::parse(text);
}

}  // namespace tpusim
