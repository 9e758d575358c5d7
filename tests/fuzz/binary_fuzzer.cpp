#include <zlib.h>

#include <array>
#include <cstring>

#include "assembler/binary.hpp"
#include "exercise.hpp"
#include "support/error.hpp"

namespace {

// Mends the size and the checksum that end the header, or no change would get past them.
std::string with_header_mended(std::string bytes) {
  constexpr size_t header_bytes = 20;
  if (bytes.size() < header_bytes) return bytes;
  const auto size = static_cast<uint32_t>(bytes.size() - header_bytes);
  const auto* body = reinterpret_cast<const Bytef*>(&bytes[header_bytes]);
  const std::array fields{size, static_cast<uint32_t>(crc32(0, body, size))};
  std::memcpy(&bytes[header_bytes - sizeof fields], fields.data(), sizeof fields);
  return bytes;
}

}  // namespace

namespace tpusim {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {  // NOLINT(*-identifier-naming)
  try {
    testing::exercise(decode_binary(with_header_mended({data, size}), "fuzz.tbin"));
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}

}  // namespace tpusim
