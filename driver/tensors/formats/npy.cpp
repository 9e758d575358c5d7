// NumPy's .npy format, versions 1 to 3: a magic string, a Python dictionary, and the elements.
#include <algorithm>
#include <charconv>
#include <map>

#include "driver/tensors/formats/stored_array.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::driver::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void refuse_header() { refuse("its .npy header is damaged; save it again"); }

// Returns the rest of the header, from where the key's value starts.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) refuse_header();
  return header.substr(start);
}

void read_element(std::string_view value, StoredArray& array) {
  // NumPy knows nothing of ml_dtypes' types: it saves fp8_e5m2 as a 1-byte float, and the rest as raw bytes.
  static const std::map<std::string_view, Element> codes{
      {"b1", Element::boolean},  {"i1", Element::i8},       {"i2", Element::i16}, {"i4", Element::i32},
      {"i8", Element::i64},      {"u1", Element::u8},       {"u2", Element::u16}, {"u4", Element::u32},
      {"u8", Element::u64},      {"f2", Element::f16},      {"f4", Element::f32}, {"f8", Element::f64},
      {"V1", Element::raw_byte}, {"f1", Element::fp8_e5m2}, {"V2", Element::bf16}};
  if (value.starts_with('[')) refuse("it holds records; save one field of them as an array of numbers");
  const std::string_view descr = value.substr(1, value.find(value.front(), 1) - 1);
  const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  if (code.starts_with('O'))
    refuse("it holds pickled Python objects, which are never loaded; save an array of numbers");
  const auto known = codes.find(code);
  if (known == codes.end()) {
    refuse("its element type '{}' is not supported; save it as float32 or int32", descr.substr(0, 16));
  }
  array.element = known->second;
  array.big_endian = descr.starts_with('>');
}

Shape read_shape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) refuse_header();
  Shape shape;
  // Python 2 ends long integers with an L.
  for (size_t at = 1; (at = value.find_first_not_of(", L", at)) < end;) {
    const auto [after, error] = std::from_chars(value.data() + at, value.data() + end, shape.emplace_back());
    if (error != std::errc()) refuse_header();
    at = after - value.data();
  }
  return shape;
}

}  // namespace

StoredArray open_npy(std::unique_ptr<ByteStream> stream) {
  const std::string start = stream->read(std::ssize(magic) + 2);
  if (!start.starts_with(magic)) refuse_header();
  const int version = static_cast<uint8_t>(start[magic.size()]);
  if (version < 1 || version > 3) refuse("it is a .npy file of version {}; save it as version 1, 2 or 3", version);
  const int width = version == 1 ? 2 : 4;
  const std::string header = stream->read(little_endian(stream->read(width), 0, width));

  StoredArray array{.data = std::move(stream)};
  read_element(value_of(header, "descr"), array);
  array.fortran_order = value_of(header, "fortran_order").starts_with("True");
  array.shape = read_shape(value_of(header, "shape"));
  return array;
}

std::string npy_header(std::string_view descr, const Shape& shape) {
  constexpr int64_t alignment = 64;
  constexpr int64_t prefix_bytes = magic.size() + 4;
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr, join(shape),
                                   shape.size() == 1 ? "," : "");
  header.resize(round_up(prefix_bytes + std::ssize(header) + 1, alignment) - prefix_bytes, ' ');
  header.back() = '\n';
  const std::string version_and_size{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return std::string(magic) + version_and_size + header;
}

}  // namespace tpusim::driver::formats
