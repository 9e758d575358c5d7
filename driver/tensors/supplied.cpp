#include "driver/tensors/supplied.hpp"

#include "driver/tensors/tensor_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::driver {
namespace {

using InMemory = std::shared_ptr<const Tensor>;

// Larger tensors of integers are data, which no kernel inspects while it is compiled.
constexpr int64_t max_table_elements = int64_t{1} << 22;

Type stored_type(const TensorSource& source, const std::string& name) {
  const auto* path = std::get_if<TensorPath>(&source);
  return path != nullptr ? read_tensor_type(*path, name) : std::get<InMemory>(source)->type;
}

Tensor stored_values(const TensorSource& source, const std::string& name, DType dtype,
                     std::optional<DType> declared = std::nullopt) {
  const auto* path = std::get_if<TensorPath>(&source);
  return path != nullptr ? read_tensor(*path, name, dtype, declared) : std::get<InMemory>(source)->converted(dtype);
}

// np.save() writes a plain integer as an array without axes. It fills the whole tensor, like one number in a job.
bool is_one_number(const Type& type) { return type.shape.empty() && !is_float(type.dtype); }

}  // namespace

compiler::SuppliedInput describe_input(const std::string& name, const TensorSource& source, bool is_table) {
  if (const auto* given = std::get_if<InlineTensor>(&source)) return {.shape = given->shape, .fill = given->fill};
  const Type type = stored_type(source, name);
  if (is_one_number(type)) {
    const double value = stored_values(source, name, DType::i32).integers().front();
    return {.fill = Fill{.kind = Fill::Kind::uniform, .low = value, .high = value}};
  }
  if ((!is_table && type.dtype != DType::i32) || element_count(type.shape) > max_table_elements) {
    return {.shape = type.shape, .dtype = type.dtype};
  }
  const Fill fill{.kind = Fill::Kind::values, .values = stored_values(source, name, DType::i32).integers()};
  return {.shape = type.shape, .dtype = DType::i32, .fill = fill};
}

void check_source(const TensorSource& source, const HbmTensor& tensor) {
  const auto* given = std::get_if<InlineTensor>(&source);
  const Type type =
      given != nullptr ? Type{DType::i32, given->shape.value_or(Shape{})} : stored_type(source, tensor.name);
  if (is_one_number(type) || type.shape == tensor.type.shape) return;
  const auto* path = std::get_if<TensorPath>(&source);
  refuse("{} has the shape {}, but the kernel's {} is {}", path != nullptr ? shown_path(path->file) : "it",
         to_string(type.shape), tensor.name, to_string(tensor.type));
}

Tensor load_tensor(const TensorSource& source, const HbmTensor& tensor, DType dtype, uint64_t seed) {
  check_source(source, tensor);
  const bool is_stored = !std::holds_alternative<InlineTensor>(source);
  if (is_stored && !is_one_number(stored_type(source, tensor.name)))
    return stored_values(source, tensor.name, dtype, tensor.type.dtype);
  const Fill fill = describe_input(tensor.name, source, false).fill.value_or(tensor.fill);
  return generate(fill, {dtype, tensor.type.shape}, seed, tensor.name);
}

}  // namespace tpusim::driver
