// Tensors in .npy, .npz and .safetensors files, and tables of integers in text files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "driver/tensors/tensor_source.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::driver {

// The array's type, from the file's header alone. f64 and f16 are given as f32, and int64 as i32.
// `tensor` picks the array of an archive if the path names none.
Type read_tensor_type(const TensorPath& path, const std::string& tensor);
// Reads the array and converts it to `dtype`. Refuses a value that an integer type cannot hold.
// A file of raw bytes does not say their type. They are read by `declared`, the kernel's type, or else by `dtype`.
Tensor read_tensor(const TensorPath& path, const std::string& tensor, DType dtype,
                   std::optional<DType> declared = std::nullopt);
// Whether it holds raw bytes that the `declared` type does not explain. They are then read as fp8_e4m3.
bool has_unknown_type(const TensorPath& path, const std::string& tensor, DType declared);

// Floats are saved as float32.
void write_npy(const std::filesystem::path& file, const Tensor& tensor);
// Writes each tensor as FOLDER/NAME.npy.
void save_tensors(const std::filesystem::path& folder, const Tensors& tensors);

}  // namespace tpusim::driver
