#include "driver/tensors/formats/stored_array.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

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

template <DType dtype>
void widen_chip_float(const char* bytes, std::span<double> values) {
  std::vector<float> floats(values.size());
  decode(dtype, reinterpret_cast<const std::byte*>(bytes), floats.data(), std::ssize(floats));
  std::ranges::copy(floats, values.begin());
}

struct ElementInfo {
  int bytes;
  DType nearest;
  bool is_native;  // stored just as `nearest` is
  void (*widen)(const char* bytes, std::span<double> values);
};

// In the order of Element.
constexpr std::array<ElementInfo, 15> elements{{
    {1, DType::boolean, false, widen<uint8_t>},
    {1, DType::i8, true, widen<int8_t>},
    {2, DType::i16, true, widen<int16_t>},
    {4, DType::i32, true, widen<int32_t>},
    {8, DType::i32, false, widen<int64_t>},
    {1, DType::i16, false, widen<uint8_t>},
    {2, DType::i32, false, widen<uint16_t>},
    {4, DType::i32, false, widen<uint32_t>},
    {8, DType::i32, false, widen<uint64_t>},
    {1, DType::fp8_e4m3, true, widen_chip_float<DType::fp8_e4m3>},
    {1, DType::fp8_e5m2, true, widen_chip_float<DType::fp8_e5m2>},
    {2, DType::bf16, true, widen_chip_float<DType::bf16>},
    {2, DType::f32, false, widen<Eigen::half>},
    {4, DType::f32, true, widen<float>},
    {8, DType::f32, false, widen<double>},
}};

const ElementInfo& info_of(Element element) { return elements[static_cast<size_t>(element)]; }

// Returns how many values were stored: all, unless one is not an integer of this type.
int64_t narrow(std::span<const double> values, DType dtype, std::byte* stored) {
  if (is_float(dtype)) {
    const std::vector<float> floats(values.begin(), values.end());
    encode(dtype, floats.data(), stored, std::ssize(floats));
    return std::ssize(floats);
  }
  const double limit = dtype == DType::boolean ? 2 : std::ldexp(1, 8 * byte_size(dtype) - 1);
  const double lowest = dtype == DType::boolean ? 0 : -limit;
  const auto misfit = std::ranges::find_if_not(
      values, [&](double value) { return value >= lowest && value < limit && value == std::floor(value); });
  const std::vector<int32_t> integers(values.begin(), misfit);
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
  const int64_t needed = element_count(shape) * info_of(element).bytes;
  if (data->remaining() == needed) return;
  refuse("{}: its shape {} needs {} bytes, and it has {}; save or copy it again",
         data->remaining() < needed ? "the file is truncated" : "the file holds more than one array", to_string(shape),
         needed, data->remaining());
}

Type StoredArray::type() const { return {info_of(element).nearest, shape}; }

Tensor StoredArray::read(DType dtype) const {
  const ElementInfo& stored = info_of(element);
  Tensor tensor = Tensor::zeros({dtype, shape});
  std::vector<char> bytes;
  std::vector<double> values;
  for (int64_t first = 0; first < tensor.size(); first += chunk_elements) {
    const int64_t count = std::min(chunk_elements, tensor.size() - first);
    std::byte* const destination = &tensor.bytes[first * byte_size(dtype)];
    bytes.resize(count * stored.bytes);
    data->read(bytes);
    for (auto at = bytes.begin(); big_endian && at != bytes.end(); at += stored.bytes)
      std::reverse(at, at + stored.bytes);
    if (stored.is_native && stored.nearest == dtype) {
      std::memcpy(destination, bytes.data(), bytes.size());
      continue;
    }
    values.resize(count);
    stored.widen(bytes.data(), values);
    if (const int64_t done = narrow(values, dtype, destination); done < count) {
      refuse("its element {} is {}, which the kernel's type {} cannot hold", to_string(index_of(*this, first + done)),
             values[done], name(dtype));
    }
  }
  if (fortran_order && shape.size() > 1) make_row_major(tensor);
  return tensor;
}

}  // namespace tpusim::driver::formats
