#include "assembler/binary.hpp"

#include <zlib.h>

#include <bit>
#include <limits>

#include "assembler/fields.hpp"
#include "assembler/format.hpp"
#include "isa/validate/validate.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace assembler {
namespace {

constexpr int header_word_bytes = 4;

uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, static_cast<const Bytef*>(static_cast<const void*>(bytes.data())), bytes.size());
}

// A tensor's fill, less the fields that its role and kind leave unused. Assembly has no place for those, and the two
// forms must agree.
Fill meaningful_fill(const HbmTensor& tensor) {
  const Fill& fill = tensor.fill;
  if (!tensor.has_fill()) return {};
  if (fill.kind == Fill::Kind::values) return {.kind = fill.kind, .values = fill.values};
  return {fill.kind, fill.kind == Fill::Kind::shuffled ? 0 : fill.low, fill.high};
}

class Encoder {
 public:
  std::string bytes;

  void put_fixed(uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  }

  // Zigzag LEB128: the sign in the lowest bit, then seven bits to a byte.
  void put_integer(int64_t value) {
    uint64_t rest = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }

  void put_fields(const Record auto& record) {
    std::apply([this](const auto&... field) { (this->put(field), ...); }, fields(record));
  }

  template <typename Value>
  void put(const Value& value) {
    if constexpr (Record<Value>) {
      put_fields(value);
    } else {
      put_integer(static_cast<int64_t>(value));
    }
  }

  void put(const HbmTensor& tensor) {
    put_fields(HbmTensor{tensor.name, tensor.type, tensor.role, meaningful_fill(tensor)});
  }
  void put(double value) { put_fixed(std::bit_cast<uint64_t>(value), sizeof value); }

  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }

  template <typename Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }

  template <typename Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  void put(const Operand& operand) {
    put(operand.index());
    std::visit([this](const auto& value) { this->put(value); }, operand);
  }
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(size_t size) {
    if (size > rest_.size()) refuse("it ends too soon");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  uint64_t get_fixed(int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; ++i) value |= uint64_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
    return value;
  }

  int64_t get_integer(int64_t lowest, int64_t highest) {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      const uint64_t byte = get_fixed(1);
      if (shift == 63 && byte > 1) refuse("an integer has more than 64 bits");
      bits |= (byte & 0x7F) << shift;
      if (byte < 0x80) break;
    }
    const auto value = static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
    if (value < lowest || value > highest) refuse("{} stands where {} to {} is allowed", value, lowest, highest);
    return value;
  }

  template <typename Value>
  void get(Value& value) {
    if constexpr (Record<Value>) {
      std::apply([this](auto&... field) { (this->get(field), ...); }, fields(value));
    } else if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(get_integer(0, static_cast<int64_t>(last_of(value))));
    } else {
      value = static_cast<Value>(get_integer(std::numeric_limits<Value>::min(), std::numeric_limits<Value>::max()));
    }
  }

  void get(double& value) { value = std::bit_cast<double>(get_fixed(sizeof value)); }
  void get(std::string& text) { text = take(get_integer(0, max_file_bytes)); }

  // The list grows as its items arrive, so a false length allocates nothing.
  template <typename Item>
  void get(std::vector<Item>& items) {
    for (int64_t left = get_integer(0, max_file_bytes); left > 0; --left) get(items.emplace_back());
  }

  template <typename Value>
  void get(std::optional<Value>& value) {
    if (get_integer(0, 1) == 1) get(value.emplace());
  }

  void get(Operand& operand) {
    constexpr size_t kinds = std::variant_size_v<Operand>;
    const auto kind = static_cast<size_t>(get_integer(0, kinds - 1));
    [&]<size_t... Kind>(std::index_sequence<Kind...>) { ((kind == Kind ? get(operand.emplace<Kind>()) : void()), ...); }
    (std::make_index_sequence<kinds>());
  }

 private:
  std::string_view rest_;
};

std::string header_of(std::string_view body, int64_t version) {
  Encoder header{std::string(binary_magic)};
  header.put_fixed(version, header_word_bytes);
  header.put_fixed(body.size(), header_word_bytes);
  header.put_fixed(checksum(body), header_word_bytes);
  return header.bytes;
}

struct Body {
  std::string_view bytes;
  uint64_t version = 0;
};

// Checks the header, and returns what follows it.
Body body_of(std::string_view bytes, const std::string& file_name) {
  constexpr std::string_view make_again = "make it again with `tpusim asm`";
  if (bytes.empty() || !binary_magic.starts_with(bytes.substr(0, binary_magic.size()))) {
    refuse("{} is not a tpusim binary; if it is assembly, name it .tasm or pass it to `tpusim asm`", file_name);
  }
  if (bytes.size() < binary_magic.size() + size_t{3} * header_word_bytes)
    refuse("{} is truncated; {}", file_name, make_again);
  Decoder header(bytes.substr(binary_magic.size()));
  const uint64_t version = header.get_fixed(header_word_bytes);
  const uint64_t size = header.get_fixed(header_word_bytes);
  const uint64_t expected_checksum = header.get_fixed(header_word_bytes);
  const std::string_view body = header.rest();
  if (version > binary_version) {
    refuse("{} is binary format {}, but this tpusim reads up to {}; upgrade it", file_name, version, binary_version);
  }
  if (body.size() < size) refuse("{} is truncated, by {} bytes; {}", file_name, size - body.size(), make_again);
  if (version == 0 || body.size() > size || checksum(body) != expected_checksum) {
    refuse("{} is damaged: it does not match its header and checksum; {}", file_name, make_again);
  }
  return {body, version};
}

}  // namespace
}  // namespace assembler

std::string encode_binary(const Program& program) {
  assembler::Encoder body;
  body.put(program);
  // A program that uses no later field stays in format 1, which every release reads.
  assembler::Encoder later;
  assembler::for_each_later_field(program, [&](const auto& field) { later.put(field); });
  const bool needs_later = later.bytes.find_first_not_of('\0') != std::string::npos;
  if (needs_later) body.bytes += later.bytes;
  return assembler::header_of(body.bytes, needs_later ? 2 : 1) + body.bytes;
}

Program decode_binary(std::string_view bytes, const std::string& file_name) {
  assembler::check_file_size(bytes, file_name);
  const assembler::Body stored = assembler::body_of(bytes, file_name);
  assembler::Decoder body(stored.bytes);
  try {
    Program program;
    body.get(program);
    if (stored.version >= 2) assembler::for_each_later_field(program, [&](auto& field) { body.get(field); });
    if (!body.rest().empty()) refuse("more bytes follow its end");
    validate(program);
    return program;
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{} holds no valid program: {}", file_name, error.what()));
  }
}

}  // namespace tpusim
