// The number types of a model's weights, activations and cache.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "isa/chip.hpp"
#include "isa/dtype.hpp"
#include "support/json.hpp"

namespace tpusim::transformer {

struct NumberType {
  const char* name;  // in model files
  DType dtype;
};

// Only weights come in 4 bits.
constexpr auto number_types = std::to_array<NumberType>({{"bf16", DType::bf16},
                                                         {"int8", DType::i8},
                                                         {"fp8", DType::fp8_e4m3},
                                                         {"int4", DType::i4},
                                                         {"fp4", DType::fp4_e2m1}});

const char* type_name(DType dtype);

// How a matrix is stored. Each scale covers a block of its weights.
struct WeightFormat {
  DType dtype = DType::bf16;
  std::optional<int64_t> block_inputs;  // all of them if absent
  int64_t block_outputs = 1;
  DType scale_dtype = DType::f32;

  [[nodiscard]] bool is_quantized() const { return dtype != DType::bf16; }
  [[nodiscard]] double bytes(int64_t inputs, int64_t outputs) const;
};

// Embeddings, logits, routers, norms and biases always stay bf16.
struct Quantization {
  WeightFormat weights;
  bool experts_only = false;
  DType activations = DType::bf16;  // where they meet quantized weights
  DType cache = DType::bf16;
};

// What the config's `quantization_config` says; all bf16 without one. Empty if it is not understood.
std::optional<Quantization> stated_quantization(const Json& config);

// The types in a model file.
struct ChosenTypes {
  std::optional<DType> weights, activations, cache;
};

// The config's types where none is chosen. Refuses a choice that the chip cannot multiply.
Quantization quantization_of(const Json& config, const ChosenTypes& chosen, const Chip& chip);

}  // namespace tpusim::transformer
