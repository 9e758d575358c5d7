#include "kernels/reference/reference.hpp"

#include <array>

#include "kernels/reference/attention/attention.hpp"
#include "kernels/reference/formulas/formulas.hpp"
#include "kernels/reference/probes/probes.hpp"
#include "support/error.hpp"

namespace tpusim::reference {
namespace {

template <Layout LayoutOf>
Outputs attention(const Arguments& arguments) {
  return attend(arguments, LayoutOf(arguments));
}

template <Layout LayoutOf>
constexpr Probing aimed{[](Probe& probe) { probe_attention(probe, LayoutOf); },
                        "the edges of the mask, and very high and low logits"};

template <Layout LayoutOf>
constexpr Reference attention_reference(std::string_view name, std::string_view axes) {
  return {name, attention<LayoutOf>, axes, aimed<LayoutOf>, attention_mistakes};
}

constexpr Probing for_activations{probe_activation, "small, large and negative values"};
constexpr Probing for_adafactor{probe_adafactor, "uneven rows and columns, and the clipping"};
constexpr Probing for_adam{probe_adam, "gradients of every size"};
constexpr Probing for_convolutions{probe_convolution, "windows that are all negative"};
constexpr Probing for_groups{probe_grouped_product, "each term of the sums"};
constexpr Probing for_group_sums{probe_group_sums, "each term of the sums, and the ends of each group"};
constexpr Probing for_logits{probe_logits, "peaks at the ends, and very high and low logits"};
constexpr Probing for_norms{probe_norm, "rows of many scales and offsets"};
constexpr Probing for_probabilities{probe_probabilities, "peaked and flat rows"};
constexpr Probing for_products{probe_product, "each term of the sums, and the epilogue"};
constexpr Probing for_projections{probe_projections, aimed<dense_heads>.exercises};
constexpr Probing for_routers{probe_router, "the first and last experts, ties, and very high and low logits"};
constexpr Probing for_column_sums{probe_column_sums, "each term of the sums"};
constexpr Probing for_the_total{probe_total, "each term of the sum"};

constexpr std::string_view matrix_axes = "row column";
constexpr std::string_view head_axes = "sequence head row channel";

constexpr auto references = std::to_array<Reference>({
    {"activation", activation, matrix_axes, for_activations, epilogue_mistakes},
    {"activation_backward", activation_gradients, matrix_axes, for_activations, epilogue_mistakes},
    {"adafactor", adafactor, matrix_axes, for_adafactor, optimizer_mistakes},
    {"adam", adam, matrix_axes, for_adam, optimizer_mistakes},
    {"add", add, matrix_axes},
    {"cache_write", cache_write, "head page slot channel"},
    {"column_sum", column_sum, matrix_axes, for_column_sums},
    {"combine_experts", combine_experts, matrix_axes},
    {"combine_experts_backward", combine_experts_gradients, "expert row column"},
    {"conv_pool", convolution_and_pooling, "image row column channel", for_convolutions},
    {"cross_entropy", cross_entropy, matrix_axes, for_logits},
    {"embedding", embedding, matrix_axes},
    {"embedding_backward", embedding_gradient, matrix_axes},
    attention_reference<dense_heads>("flash_attention", head_axes),
    {"flash_attention_backward", attention_gradients, head_axes, aimed<dense_heads>},
    {"grouped_matmul", grouped_matmul, matrix_axes, for_groups, grouped_mistakes},
    {"grouped_weight_gradient", grouped_weight_gradient, "group row column", for_group_sums},
    {"layer_norm", layer_norm, matrix_axes, for_norms, norm_mistakes},
    {"matmul", matmul, matrix_axes, for_products, epilogue_mistakes},
    attention_reference<latent_heads>("mla_decode", "sequence head channel"),
    attention_reference<multi_query_heads>("multi_query_paged_attention", "sequence token head channel"),
    attention_reference<dense_heads>("naive_attention", head_axes),
    {"naive_attention_backward", gradients_from_probabilities, head_axes, for_probabilities},
    {"norm_backward", norm_gradients, matrix_axes, for_norms, norm_mistakes},
    attention_reference<decode_heads>("paged_attention", "sequence head channel"),
    {"qkv_attention", attention<projected_heads>, head_axes, for_projections, attention_mistakes},
    attention_reference<ragged_heads>("ragged_paged_attention", "token head channel"),
    {"ring_all_gather", identity, matrix_axes},
    {"rms_norm", rms_norm, matrix_axes, for_norms, norm_mistakes},
    {"rope", rotary_embedding, "token head channel"},
    {"softmax", row_softmax, matrix_axes, for_logits},
    attention_reference<dense_heads>("splash_attention", head_axes),
    {"splash_attention_backward", attention_gradients, head_axes, aimed<dense_heads>},
    {"tiled_sum", sum, matrix_axes, for_the_total},
    {"top_k_routing", top_k_routing, matrix_axes, for_routers, routing_mistakes},
    {"weight_gradient", weight_gradient, matrix_axes, for_column_sums},
});

}  // namespace

std::vector<std::string> names() {
  std::vector<std::string> result;
  result.reserve(references.size());
  for (const Reference& reference : references) result.emplace_back(reference.name);
  return result;
}

const Reference& find(std::string_view name) {
  for (const Reference& reference : references) {
    if (reference.name == name) return reference;
  }
  refuse("there is no reference named '{}'; {}", name, suggest(name, names()));
}

Outputs compute(std::string_view name, const Tensors& inputs, const Settings& settings, const Options& options) {
  return compute(name, Inputs(inputs), settings, options);
}

Outputs compute(std::string_view name, const Inputs& inputs, const Settings& settings, const Options& options) {
  return find(name).formula(Arguments(name, inputs, settings, options));
}

}  // namespace tpusim::reference
