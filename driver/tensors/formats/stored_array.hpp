// An array in a file: what its header says, and its bytes. Errors here leave the file's name to the caller.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "driver/tensors/formats/byte_stream.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::driver::formats {

enum class Element : uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  fp8_e4m3,
  fp8_e5m2,
  fp8_e8m0,
  bf16,
  f16,
  f32,
  f64,
  fp4_pairs,  // two in a byte, the first in its low bits
  raw_byte,  // how NumPy saves most 1-byte types of ml_dtypes: the kernel's type if it is one of them, or else fp8_e4m3
};

struct StoredArray {
  Element element = Element::f32;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
  std::unique_ptr<ByteStream> data;

  // Refuses a shape past the limits, and data of any other length than it needs.
  void check() const;
  // The array's shape, and the nearest element type that a kernel can take.
  [[nodiscard]] Type type() const;
  [[nodiscard]] bool has_unknown_type(DType declared) const;
  // Converts the elements to `dtype`, and uses up `data`. Raw bytes are read by `declared`, the kernel's type.
  [[nodiscard]] Tensor read(DType dtype, DType declared) const;
};

// Chooses one of an archive's arrays, given their names.
using ArrayPicker = std::function<size_t(const std::vector<std::string>& names)>;

StoredArray open_npy(std::unique_ptr<ByteStream> stream);
StoredArray open_npz(const std::filesystem::path& file, const ArrayPicker& pick);
StoredArray open_safetensors(const std::filesystem::path& file, const ArrayPicker& pick);

// The .npy header for little-endian elements in row-major order. `descr` is NumPy's name for their type.
std::string npy_header(std::string_view descr, const Shape& shape);

}  // namespace tpusim::driver::formats
