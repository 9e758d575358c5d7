// Tensors in .npy, .npz and .safetensors files, and tables of integers in text files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "driver/tensors/tensor_source.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::driver {

// From the header alone. A type that the chip lacks stands as its nearest: f64 and f16 as f32, int64 as i32.
// `tensor` picks the array of an archive if the path names none.
Type read_tensor_type(const TensorPath& path, const std::string& tensor);
// Converted to `dtype`. Refuses a value that an integer type cannot hold.
// A file may hold raw bytes, which only the kernel's type for the tensor explains. That is `dtype`, unless `declared`.
Tensor read_tensor(const TensorPath& path, const std::string& tensor, DType dtype,
                   std::optional<DType> declared = std::nullopt);
// Whether it holds raw bytes that the `declared` type does not explain. They are then read as fp8_e4m3.
bool has_unknown_type(const TensorPath& path, const std::string& tensor, DType declared);

// Floats are saved as float32.
void write_npy(const std::filesystem::path& file, const Tensor& tensor);
// As FOLDER/NAME.npy.
void save_tensors(const std::filesystem::path& folder, const Tensors& tensors);

}  // namespace tpusim::driver
