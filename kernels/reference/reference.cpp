#include "kernels/reference/reference.hpp"

#include <array>

#include "kernels/reference/formulas.hpp"
#include "support/error.hpp"

namespace tpusim::reference {
namespace {

struct Formula {
  std::string_view kernel;
  Outputs (*compute)(const Arguments&);
};

constexpr auto formulas = std::to_array<Formula>({
    {"activation", activation},
    {"activation_backward", activation_gradients},
    {"adafactor", adafactor},
    {"adam", adam},
    {"add", add},
    {"cache_write", cache_write},
    {"column_sum", column_sum},
    {"conv_pool", convolution_and_pooling},
    {"cross_entropy", cross_entropy},
    {"embedding", embedding},
    {"embedding_backward", embedding_gradient},
    {"flash_attention", attention},
    {"flash_attention_backward", attention_gradients},
    {"layer_norm", layer_norm},
    {"matmul", matmul},
    {"multi_query_paged_attention", multi_query_paged_attention},
    {"naive_attention", attention},
    {"naive_attention_backward", gradients_from_probabilities},
    {"norm_backward", norm_gradients},
    {"paged_attention", paged_attention},
    {"qkv_attention", projected_attention},
    {"ragged_paged_attention", ragged_paged_attention},
    {"rms_norm", rms_norm},
    {"rope", rotary_embedding},
    {"softmax", row_softmax},
    {"splash_attention", attention},
    {"tiled_sum", sum},
    {"weight_gradient", weight_gradient},
});

}  // namespace

std::vector<std::string> names() {
  std::vector<std::string> result;
  result.reserve(formulas.size());
  for (const Formula& formula : formulas) result.emplace_back(formula.kernel);
  return result;
}

Outputs compute(std::string_view name, const Tensors& inputs, const Settings& settings) {
  for (const Formula& formula : formulas) {
    if (formula.kernel == name) return formula.compute(Arguments(name, inputs, settings));
  }
  refuse("there is no reference named '{}'; {}", name, suggest(name, names()));
}

}  // namespace tpusim::reference
