// JSON that is kept for later, in about a twentieth of the memory that a Json takes.
#pragma once

#include <cstddef>
#include <string>

#include "support/json.hpp"

namespace tpusim {

// Without line breaks. Bytes that are not UTF-8 are replaced.
std::string one_line(const Json& value);

class PackedJson {
 public:
  PackedJson() = default;  // null
  explicit PackedJson(const Json& value);

  [[nodiscard]] Json unpack() const;

 private:
  std::string deflated_;
  size_t text_size_ = 0;
};

}  // namespace tpusim
