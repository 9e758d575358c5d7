#include "driver/tensors/tensor_file.hpp"

#include <algorithm>

#include "driver/tensors/formats/integer_table.hpp"
#include "driver/tensors/formats/stored_array.hpp"
#include "support/csv.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

size_t pick_array(const TensorPath& path, const std::string& tensor, const std::vector<std::string>& names) {
  if (names.empty()) refuse("it holds no arrays");
  if (path.array.empty() && names.size() == 1) return 0;
  const std::string& wanted = path.array.empty() ? tensor : path.array;
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    refuse("it has no array '{}'; {} (name one as \"{}:ARRAY\")", wanted, suggest(wanted, names),
           path.file.filename().string());
  }
  return found - names.begin();
}

formats::StoredArray open_table(const TensorPath& path, const std::string& tensor) {
  const formats::IntegerTable table = formats::read_table_file(path.file, path.array, tensor);
  const std::string_view bytes(reinterpret_cast<const char*>(table.values.data()),
                               table.values.size() * sizeof(int32_t));
  return {.element = formats::Element::i32, .shape = table.shape, .data = formats::copy_of(bytes)};
}

// The format has no signature. It starts with the 64-bit size of a JSON object, so the last bytes of that are zero.
bool is_safetensors(const std::string& start) {
  return start.size() > 8 && start[6] == '\0' && start[7] == '\0' &&
         std::string_view("{ \t\r\n").find(start[8]) != std::string_view::npos;
}

// A binary format is told by the file's first bytes, whatever its extension says.
formats::StoredArray open_format(const TensorPath& path, const std::string& tensor) {
  const int64_t size = formats::size_of_file(path.file);
  const std::string start = formats::file_range(path.file, 0, size)->read(std::min<int64_t>(size, 64));
  const auto pick = [&](const std::vector<std::string>& names) { return pick_array(path, tensor, names); };
  if (start.empty()) refuse("the file is empty; save or copy it again");
  if (start.starts_with("\x93NUMPY")) return formats::open_npy(formats::file_range(path.file, 0, size));
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return formats::open_npz(path.file, pick);
  if (is_safetensors(start)) return formats::open_safetensors(path.file, pick);
  if (start.starts_with("\x80")) refuse("it is a Python pickle, which is never loaded; save the array with numpy.save");
  if (start.starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer; fetch the data with `git lfs pull`");
  if (is_csv_name(path.file.native()) || lower_case(path.file.native()).ends_with(".json"))
    return open_table(path, tensor);
  refuse(
      "it is not a .npy, .npz or .safetensors file; save the array with numpy.save, or integers as .csv, .txt or "
      ".json");
}

formats::StoredArray open_array(const TensorPath& path, const std::string& tensor) {
  formats::StoredArray array = open_format(path, tensor);
  array.check();
  return array;
}

// NumPy lacks most narrow types, so floats go as float32, and integers in at least a byte.
std::string npy_descr(DType dtype) {
  if (dtype == DType::boolean) return "|b1";
  if (is_float(dtype)) return "<f4";
  return fmt::format("{}{}{}", byte_size(dtype) == 1 ? '|' : '<', is_unsigned(dtype) ? 'u' : 'i', byte_size(dtype));
}

template <typename Value>
void write_values(OutputFile& file, const std::vector<Value>& values) {
  file.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)});
}

void write_array(OutputFile& file, const Tensor& tensor) {
  constexpr int64_t chunk_elements = 1 << 16;
  file.write(formats::npy_header(npy_descr(tensor.type.dtype), tensor.type.shape));
  if (tensor.type.dtype == DType::boolean || (is_integer(tensor.type.dtype) && bit_size(tensor.type.dtype) < 8)) {
    const std::vector<int32_t> words = tensor.integers();
    write_values(file, std::vector<uint8_t>(words.begin(), words.end()));
  } else if (!is_float(tensor.type.dtype)) {
    write_values(file, tensor.bytes);
  } else {
    std::vector<float> floats;
    for (int64_t first = 0; first < tensor.size(); first += chunk_elements) {
      floats.resize(std::min(chunk_elements, tensor.size() - first));
      tensor.read(first, floats);
      write_values(file, floats);
    }
  }
}

}  // namespace

Type read_tensor_type(const TensorPath& path, const std::string& tensor) {
  return within(shown_path(path.file), [&] { return open_array(path, tensor).type(); });
}

bool has_unknown_type(const TensorPath& path, const std::string& tensor, DType declared) {
  return within(shown_path(path.file), [&] { return open_array(path, tensor).has_unknown_type(declared); });
}

Tensor read_tensor(const TensorPath& path, const std::string& tensor, DType dtype, std::optional<DType> declared) {
  return within(shown_path(path.file), [&] { return open_array(path, tensor).read(dtype, declared.value_or(dtype)); });
}

void write_npy(const std::filesystem::path& file, const Tensor& tensor) {
  OutputFile output(file);
  write_array(output, tensor);
  output.commit();
}

void save_tensors(const std::filesystem::path& folder, const Tensors& tensors) {
  make_folder(folder);
  for (const auto& [name, tensor] : tensors) {
    // A binary program may call its tensors anything.
    if (name.find('/') != std::string::npos) refuse("the tensor '{}' cannot name a file; rename it", name);
    write_npy(folder / (name + ".npy"), tensor);
  }
}

}  // namespace tpusim::driver
