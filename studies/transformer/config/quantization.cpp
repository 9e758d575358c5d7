#include "studies/transformer/config/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "isa/product_rate.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

// As checkpoints of each type most often are: GPTQ's groups for int4, and MXFP4's for fp4.
WeightFormat usual_format(DType dtype) {
  if (dtype == DType::i4) return {dtype, 128, 1, DType::bf16};
  if (dtype == DType::fp4_e2m1) return {dtype, 32, 1, DType::fp8_e8m0};
  return {dtype};
}

// Null for a path that is absent, or that passes through anything but objects and lists.
Json part_of(const Json& object, const char* pointer) {
  const Json::json_pointer path(pointer);
  return object.contains(path) ? object[path] : Json();
}

std::optional<DType> type_with(const Json& bits, bool is_float_type) {
  for (const NumberType& type : number_types) {
    if (bits == bit_size(type.dtype) && is_float_type == is_float(type.dtype)) return type.dtype;
  }
  return std::nullopt;
}

// A size that is not positive stands for a whole column.
WeightFormat format_with(DType dtype, const Json& block_inputs, const Json& block_outputs, DType scale_dtype) {
  const auto size = [](const Json& value) {
    return value.is_number_integer() && value > 0 ? std::optional(value.get<int64_t>()) : std::nullopt;
  };
  return {dtype, size(block_inputs), size(block_outputs).value_or(1), scale_dtype};
}

std::optional<Quantization> read_compressed_tensors(const Json& stated) {
  const Json groups = part_of(stated, "/config_groups");
  if (!groups.is_object() || groups.size() != 1) return std::nullopt;
  const auto type_in = [](const Json& part) {
    return part.is_null() ? DType::bf16 : type_with(part_of(part, "/num_bits"), part_of(part, "/type") == "float");
  };
  const Json weights = part_of(groups.front(), "/weights");
  const std::optional<DType> dtype = type_in(weights);
  const std::optional<DType> activations = type_in(part_of(groups.front(), "/input_activations"));
  const std::optional<DType> cache = type_in(part_of(stated, "/kv_cache_scheme"));
  if (!dtype || !activations || !cache || bit_size(*activations) < 8 || bit_size(*cache) < 8) return std::nullopt;
  const Json block = part_of(weights, "/block_structure/1");
  return Quantization{format_with(*dtype, block.is_null() ? part_of(weights, "/group_size") : block,
                                  part_of(weights, "/block_structure/0"), DType::bf16),
                      false, *activations, *cache};
}

// Whether the matrix units take the pair as it is, with neither side widened to bf16 first.
bool multiplies(const Chip& chip, DType activations, DType weights) {
  if (activations == DType::bf16) return true;
  return weights != DType::bf16 && is_float(activations) == is_float(weights) &&
         product_speedup(chip, activations, weights) > 0;
}

[[noreturn]] void refuse_pair(const Chip& chip, DType activations, DType weights) {
  std::vector<std::string> ways{"activation_dtype bf16, which goes with any weights"};
  for (const NumberType& type : number_types) {
    if (bit_size(type.dtype) == 8 && multiplies(chip, type.dtype, type.dtype))
      ways.push_back(fmt::format("{} for both activation_dtype and weight_dtype", type.name));
  }
  refuse("{} cannot multiply {} activations by {} weights; give {}", chip.name, type_name(activations),
         type_name(weights), join(ways, ", or "));
}

}  // namespace

const char* type_name(DType dtype) { return std::ranges::find(number_types, dtype, &NumberType::dtype)->name; }

double WeightFormat::bytes(int64_t inputs, int64_t outputs) const {
  const auto rows = static_cast<double>(inputs);
  const auto columns = static_cast<double>(outputs);
  const double scales = std::ceil(rows / static_cast<double>(block_inputs.value_or(inputs))) *
                        std::ceil(columns / static_cast<double>(block_outputs));
  return ((rows * columns * bit_size(dtype)) + (is_quantized() ? scales * bit_size(scale_dtype) : 0)) / 8;
}

std::optional<Quantization> stated_quantization(const Json& config) {
  const Json stated = part_of(config, "/quantization_config");
  if (stated.is_null()) return Quantization();
  const Json method = part_of(stated, "/quant_method");
  if (method == "compressed-tensors") return read_compressed_tensors(stated);
  if (method == "mxfp4") return Quantization{.weights = usual_format(DType::fp4_e2m1), .experts_only = true};
  if (method == "fp8" || method == "fbgemm_fp8") {
    return Quantization{.weights = format_with(DType::fp8_e4m3, part_of(stated, "/weight_block_size/1"),
                                               part_of(stated, "/weight_block_size/0"), DType::f32),
                        .activations = DType::fp8_e4m3};
  }
  const std::optional<DType> integer = type_with(part_of(stated, "/bits"), false);
  if ((method == "awq" || method == "gptq") && integer)
    return Quantization{format_with(*integer, part_of(stated, "/group_size"), 1, DType::bf16)};
  return std::nullopt;
}

Quantization quantization_of(const Json& config, const ChosenTypes& chosen, const Chip& chip) {
  Quantization types = stated_quantization(config).value_or(Quantization());
  if (chosen.weights && *chosen.weights != types.weights.dtype)
    types = {.weights = usual_format(*chosen.weights), .cache = types.cache};
  types.cache = chosen.cache.value_or(types.cache);
  types.activations = chosen.activations.value_or(types.activations);
  if (!multiplies(chip, types.activations, types.weights.dtype)) {
    if (chosen.activations) refuse_pair(chip, types.activations, types.weights.dtype);
    types.activations = DType::bf16;  // the checkpoint's weights still serve, widened in the kernel
  }
  return types;
}

}  // namespace tpusim::transformer
