#include "driver/tensors/formats/stored_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "isa/values/number_format.hpp"
#include "isa/values/position.hpp"
#include "support/error.hpp"

namespace tpusim::driver::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t chunk_elements = 1 << 14;

template <typename Stored>
void widen(const char* bytes, std::span<double> values) {
  for (double& value : values) {
    std::array<char, sizeof(Stored)> stored;
    std::memcpy(stored.data(), bytes, stored.size());
    bytes += stored.size();
    value = static_cast<double>(std::bit_cast<Stored>(stored));
  }
}

void widen_codes(DType dtype, const char* bytes, std::span<double> values) {
  std::vector<float> words(values.size());
  decode(dtype, reinterpret_cast<const std::byte*>(bytes), words.data(), std::ssize(words));
  convert_words(dtype, words.data(), DType::f32, words.data(), std::ssize(words));
  std::ranges::copy(words, values.begin());
}

struct ElementInfo {
  Element element;
  int bits;
  std::optional<DType> same;  // the chip's type that is stored just so
  // What a kernel is told that the file holds. Few kernels take f16, u8 or u16, so those appear wider.
  DType shown;
  void (*widen)(const char* bytes, std::span<double> values) = nullptr;  // if floats cannot hold the values of `same`
};

constexpr auto elements = std::to_array<ElementInfo>({
    {Element::boolean, 8, std::nullopt, DType::boolean, widen<uint8_t>},
    {Element::i8, 8, DType::i8, DType::i8},
    {Element::i16, 16, DType::i16, DType::i16},
    {Element::i32, 32, DType::i32, DType::i32, widen<int32_t>},
    {Element::i64, 64, std::nullopt, DType::i32, widen<int64_t>},
    {Element::u8, 8, DType::u8, DType::i16},
    {Element::u16, 16, DType::u16, DType::i32},
    {Element::u32, 32, DType::u32, DType::u32, widen<uint32_t>},
    {Element::u64, 64, std::nullopt, DType::i32, widen<uint64_t>},
    {Element::fp8_e4m3, 8, DType::fp8_e4m3, DType::fp8_e4m3},
    {Element::fp8_e5m2, 8, DType::fp8_e5m2, DType::fp8_e5m2},
    {Element::fp8_e8m0, 8, DType::fp8_e8m0, DType::fp8_e8m0},
    {Element::bf16, 16, DType::bf16, DType::bf16},
    {Element::f16, 16, DType::f16, DType::f32},
    {Element::f32, 32, DType::f32, DType::f32},
    {Element::f64, 64, std::nullopt, DType::f32, widen<double>},
    {Element::fp4_pairs, 4, DType::fp4_e2m1, DType::fp4_e2m1},
    {Element::raw_byte, 8, DType::fp8_e4m3, DType::fp8_e4m3},
});

const ElementInfo& info_of(Element element) { return *std::ranges::find(elements, element, &ElementInfo::element); }

bool is_saved_as_raw_byte(DType dtype) {
  return bit_size(dtype) < 8 || (bit_size(dtype) == 8 && is_float(dtype) && dtype != DType::fp8_e5m2);
}

// Gives each half of a byte a byte of its own.
void spread_nibbles(std::vector<char>& bytes, int64_t count) {
  bytes.resize(count);
  for (int64_t i = count; i-- > 0;)
    bytes[i] = static_cast<char>(static_cast<uint8_t>(bytes[i / 2]) >> (i % 2 * 4) & 0xF);
}

// A type of under 8 bits leaves the rest of each byte empty.
void check_spare_bits(const std::vector<char>& bytes, DType dtype) {
  if (std::ranges::all_of(bytes, [&](char byte) { return static_cast<uint8_t>(byte) >> bit_size(dtype) == 0; })) return;
  refuse("its bytes are not of the kernel's type {}; save it as float32 or int8", name(dtype));
}

// Returns how many values were stored: all, unless one is not an integer of this type.
int64_t narrow(std::span<const double> values, DType dtype, std::byte* stored) {
  if (is_float(dtype)) {
    const std::vector<float> floats(values.begin(), values.end());
    encode(dtype, floats.data(), stored, std::ssize(floats));
    return std::ssize(floats);
  }
  const auto lowest = static_cast<double>(range_of(dtype).lowest);
  const auto highest = static_cast<double>(range_of(dtype).highest);
  std::vector<uint32_t> integers;
  for (const double value : values) {
    if (value < lowest || value > highest || value != std::floor(value)) break;
    integers.push_back(static_cast<uint32_t>(static_cast<int64_t>(value)));
  }
  if (!integers.empty()) encode(dtype, integers.data(), stored, std::ssize(integers));
  return std::ssize(integers);
}

// `tensor` holds its elements with the first axis fastest.
void make_row_major(Tensor& tensor) {
  const Shape& shape = tensor.type.shape;
  const int width = byte_size(tensor.type.dtype);
  Shape strides(shape.size(), width);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];

  std::vector<std::byte> ordered(tensor.bytes.size());
  Shape index(shape.size());
  int64_t to = 0;
  for (size_t from = 0; from < ordered.size(); from += width) {
    std::memcpy(&ordered[to], &tensor.bytes[from], width);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  tensor.bytes = std::move(ordered);
}

Shape index_of(const StoredArray& array, int64_t position) {
  if (!array.fortran_order) return unravel(position, array.shape);
  const Shape reversed = unravel(position, {array.shape.rbegin(), array.shape.rend()});
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace

void StoredArray::check() const {
  check_shape(shape);
  const int64_t needed = cdiv(element_count(shape) * info_of(element).bits, 8);
  if (data->remaining() == needed) return;
  refuse("{}: its shape {} needs {} bytes, and it has {}; save or copy it again",
         data->remaining() < needed ? "the file is truncated" : "the file holds more than one array", to_string(shape),
         needed, data->remaining());
}

Type StoredArray::type() const { return {info_of(element).shown, shape}; }

bool StoredArray::has_unknown_type(DType declared) const {
  return element == Element::raw_byte && !is_saved_as_raw_byte(declared);
}

Tensor StoredArray::read(DType dtype, DType declared) const {
  ElementInfo stored = info_of(element);
  if (element == Element::raw_byte && is_saved_as_raw_byte(declared)) stored.same = declared;
  const int width = stored.bits / 8;
  Tensor tensor = Tensor::zeros({dtype, shape});
  std::vector<char> bytes;
  std::vector<float> words;
  std::vector<double> values;
  for (int64_t first = 0; first < tensor.size(); first += chunk_elements) {
    const int64_t count = std::min(chunk_elements, tensor.size() - first);
    std::byte* const destination = &tensor.bytes[first * byte_size(dtype)];
    bytes.resize(cdiv(count * stored.bits, 8));
    data->read(bytes);
    if (stored.bits == 4) spread_nibbles(bytes, count);
    for (auto at = bytes.begin(); big_endian && at != bytes.end(); at += width) std::reverse(at, at + width);
    if (stored.same && bit_size(*stored.same) < 8) check_spare_bits(bytes, *stored.same);
    if (stored.same == dtype) {
      std::memcpy(destination, bytes.data(), bytes.size());
      continue;
    }
    // A double would not keep every NaN as it is, and packed data may look like one.
    if (const DType own = stored.same.value_or(DType::i32); is_float(own) && is_float(dtype)) {
      words.resize(count);
      decode(own, reinterpret_cast<const std::byte*>(bytes.data()), words.data(), count);
      encode(dtype, words.data(), destination, count);
      continue;
    }
    values.resize(count);
    if (stored.widen != nullptr) {
      stored.widen(bytes.data(), values);
    } else {
      widen_codes(stored.same.value_or(stored.shown), bytes.data(), values);
    }
    if (const int64_t done = narrow(values, dtype, destination); done < count) {
      refuse("its element {} is {}, which the kernel's type {} cannot hold", to_string(index_of(*this, first + done)),
             values[done], name(dtype));
    }
  }
  if (fortran_order && shape.size() > 1) make_row_major(tensor);
  return tensor;
}

}  // namespace tpusim::driver::formats
