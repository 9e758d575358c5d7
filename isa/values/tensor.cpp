#include "isa/values/tensor.hpp"

#include <algorithm>
#include <array>

#include "isa/values/number_format.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace {

// Goes through a few words at a time, so that a large tensor needs no second copy.
void convert_stored(DType from, const void* source, DType to, void* result, int64_t count) {
  constexpr int64_t chunk = 2048;
  std::array<uint32_t, chunk> words;
  for (int64_t first = 0; first < count; first += chunk) {
    const int64_t size = std::min(chunk, count - first);
    decode(from, static_cast<const std::byte*>(source) + first * byte_size(from), words.data(), size);
    if (is_float(from) != is_float(to)) convert_words(from, words.data(), to, words.data(), size);
    encode(to, words.data(), static_cast<std::byte*>(result) + first * byte_size(to), size);
  }
}

Tensor from_stored(const Type& type, DType from, const void* source, size_t count) {
  if (std::cmp_not_equal(count, element_count(type.shape))) {
    refuse("{} needs {} values, not {}", to_string(type), element_count(type.shape), count);
  }
  Tensor tensor = Tensor::zeros(type);
  convert_stored(from, source, type.dtype, tensor.bytes.data(), tensor.size());
  return tensor;
}

}  // namespace

Tensor Tensor::zeros(const Type& type) { return {type, std::vector<std::byte>(type.host_bytes())}; }

Tensor Tensor::poisoned(const Type& type) {
  Tensor tensor = zeros(type);
  fill_with_poison(type.dtype, tensor.bytes.data(), tensor.size());
  return tensor;
}

Tensor Tensor::from_floats(const Type& type, std::span<const float> values) {
  return from_stored(type, DType::f32, values.data(), values.size());
}

Tensor Tensor::from_integers(const Type& type, std::span<const int32_t> values) {
  return from_stored(type, DType::i32, values.data(), values.size());
}

void Tensor::read(int64_t first, std::span<float> out) const {
  decode(type.dtype, bytes.data() + first * byte_size(type.dtype), out.data(), std::ssize(out));
  if (!is_float(type.dtype)) convert_words(type.dtype, out.data(), DType::f32, out.data(), std::ssize(out));
}

std::vector<float> Tensor::floats() const {
  std::vector<float> values(size());
  read(0, values);
  return values;
}

std::vector<int32_t> Tensor::integers() const {
  std::vector<int32_t> values(size());
  convert_stored(type.dtype, bytes.data(), DType::i32, values.data(), size());
  return values;
}

Tensor Tensor::converted(DType dtype) const {
  return from_stored({dtype, type.shape}, type.dtype, bytes.data(), size());
}

}  // namespace tpusim
