// The host references against answers worked out another way.
#include "kernels/reference/reference.hpp"

#include <cmath>
#include <numeric>

#include "harness/catch.hpp"
#include "isa/values/fill.hpp"

namespace tpusim::reference {
namespace {

Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::from_floats({DType::f32, shape}, values);
}

Tensor integers(const Shape& shape, const std::vector<int32_t>& values) {
  return Tensor::from_integers({DType::i32, shape}, values);
}

// Multiples of 2^-10, so that a small step changes one exactly.
Tensor random_floats(const Shape& shape, const std::string& name) {
  std::vector<float> values = generate({}, {DType::f32, shape}, 0, name).floats();
  for (float& value : values) value = std::round(value * 1024) / 1024;
  return floats(shape, values);
}

void check_output(const Outputs& outputs, const std::vector<double>& expected, const std::string& name = "out") {
  const std::vector<double>& values = outputs.at(name).values;
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    INFO(name << " element " << i << " is " << values[i]);
    CHECK((std::isnan(expected[i]) ? std::isnan(values[i]) : std::abs(values[i] - expected[i]) < 1e-6));
  }
}

// The sum of out * d_out, whose derivatives the backward pass gives. Undefined rows do not count.
double loss(const Tensors& inputs, const Settings& settings) {
  const std::vector<double> out = compute("flash_attention", inputs, settings).at("out").values;
  const std::vector<float> d_out = inputs.at("d_out").floats();
  return std::inner_product(out.begin(), out.end(), d_out.begin(), 0.0, std::plus(),
                            [](double value, double weight) { return std::isnan(value) ? 0 : value * weight; });
}

double central_difference(Tensors inputs, const Settings& settings, const std::string& name, size_t index) {
  constexpr float step = 0x1p-12F;
  const Shape shape = inputs.at(name).type.shape;
  std::vector<float> values = inputs.at(name).floats();
  values[index] += step;
  inputs[name] = floats(shape, values);
  const double above = loss(inputs, settings);
  values[index] -= 2 * step;
  inputs[name] = floats(shape, values);
  return (above - loss(inputs, settings)) / (2 * step);
}

}  // namespace

TEST_CASE("the reference's gradients agree with finite differences") {
  const Settings settings =
      GENERATE(Settings{}, Settings{{"causal", true}, {"sm_scale", 0.7}}, Settings{{"soft_cap", 1.5}},
               Settings{{"causal", true}, {"sliding_window", 20}, {"soft_cap", 3.0}});
  // More queries than one band holds, and under the window some of them see no key.
  constexpr int64_t q_len = 140;
  constexpr int64_t kv_len = 115;
  Tensors inputs{{"q", random_floats({1, 4, q_len, 3}, "q")},
                 {"k", random_floats({1, 2, kv_len, 3}, "k")},
                 {"v", random_floats({1, 2, kv_len, 2}, "v")},
                 {"bias", random_floats({1, 4, q_len, kv_len}, "bias")},
                 {"d_out", random_floats({1, 4, q_len, 2}, "d_out")}};
  if (GENERATE(false, true)) {
    const Fill two_segments{.kind = Fill::Kind::sorted, .low = 0, .high = 1};
    inputs["q_segment_ids"] = generate(two_segments, {DType::i32, {1, q_len}}, 0, "q");
    inputs["kv_segment_ids"] = generate(two_segments, {DType::i32, {1, kv_len}}, 0, "kv");
  }

  const Outputs gradients = compute("flash_attention_backward", inputs, settings);
  for (const auto& [input, output] : {std::pair("q", "dq"), {"k", "dk"}, {"v", "dv"}, {"bias", "d_bias"}}) {
    const std::vector<double>& gradient = gradients.at(output).values;
    for (size_t index = 0; index < gradient.size(); index += (gradient.size() / 19) + 1) {
      INFO(output << " element " << index);
      CHECK(gradient[index] == Approx(central_difference(inputs, settings, input, index)).margin(1e-6));
    }
  }
}

TEST_CASE("attention with equal logits averages the visible values") {
  Tensors inputs{{"q", floats({1, 1, 4, 1}, {0, 0, 0, 0})},
                 {"k", floats({1, 1, 3, 1}, {1, 2, 3})},
                 {"v", floats({1, 1, 3, 1}, {1, 2, 6})}};
  check_output(compute("flash_attention", inputs, {}), {3, 3, 3, 3});
  check_output(compute("flash_attention", inputs, {{"causal", true}}), {1, 1.5, 3, 3});
  check_output(compute("flash_attention", inputs, {{"causal", true}, {"sliding_window", 1}}), {1, 2, 6, NAN});

  inputs["q_segment_ids"] = integers({1, 4}, {0, 1, 1, 7});
  inputs["kv_segment_ids"] = integers({1, 3}, {0, 1, 1});
  check_output(compute("flash_attention", inputs, {}), {1, 4, 4, 3});
  check_output(compute("flash_attention", inputs, {{"causal", true}}), {1, 2, 4, NAN});
}

TEST_CASE("the small references give the answers of arithmetic") {
  const Tensor x = floats({2, 2}, {3, 4, -1, 1});
  const Tensor weight = floats({2}, {1, 2});
  const Settings exact{{"epsilon", 0}};
  check_output(compute("add", {{"a", x}, {"b", x}}, {}), {6, 8, -2, 2});
  check_output(compute("tiled_sum", {{"x", x}}, {}), {7});
  check_output(compute("softmax", {{"x", floats({1, 2}, {1, 1 + std::log(3.F)})}}, {}), {0.25, 0.75});
  check_output(compute("rms_norm", {{"x", x}, {"weight", weight}}, exact), {0.8485281, 2.2627417, -1, 2});
  check_output(compute("layer_norm", {{"x", x}, {"weight", weight}, {"bias", weight}}, exact), {0, 4, 0, 4});
  check_output(compute("matmul", {{"a", x}, {"b", x}}, {}), {5, 16, -4, -3});
  check_output(compute("matmul", {{"a", x}, {"b", x}}, {{"transpose_b", true}}), {25, 1, 1, 2});
  check_output(compute("matmul", {{"a", x}, {"b", x}, {"bias", weight}}, {{"activation", "relu"}}), {6, 18, 0, 0});

  const Tensors one{{"a", floats({1, 1}, {1})}, {"b", floats({1, 1}, {1})}};
  check_output(compute("matmul", one, {{"activation", "gelu"}}), {0.841192});
  check_output(compute("matmul", one, {{"activation", "silu"}}), {0.7310586});

  const Tensors image{{"x", floats({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9})},
                      {"filters", floats({2, 2, 1, 1}, {1, 0, 0, 10})}};
  check_output(compute("conv_pool", image, {{"pool_size", 1}}), {51, 62, 84, 95});
  check_output(compute("conv_pool", image, {{"pool_size", 1}, {"stride", 2}, {"padding", 1}}), {10, 30, 70, 95});
  check_output(compute("conv_pool", image, {{"padding", 1}}), {51, 62, 84, 95});
}

TEST_CASE("the quantized and grouped references give the answers of arithmetic") {
  const Tensor x = floats({3, 2}, {3, 4, -1, 1, 2, 0});
  const Tensors scaled{{"a", x}, {"b", floats({2, 1}, {1, 2})}, {"b_scales", floats({2, 1}, {10, 0.5})}};
  check_output(compute("matmul", scaled, {{"scale_block", 1}}), {34, -9, 20});
  const Tensors bounded{{"a", x}, {"b", floats({2, 1}, {1, 2})}, {"a_max", floats({3}, {4, 0.5, 3})}};
  check_output(compute("matmul", bounded, {{"activation_dtype", "i8"}}), {11, NAN, 2});

  const Tensor weights = floats({3, 2, 1}, {1, 2, 7, 7, 10, 20});
  check_output(compute("grouped_matmul", {{"a", x}, {"b", weights}, {"group_sizes", integers({3}, {1, 0, 1})}}, {}),
               {11, 10, NAN});
  const Tensors gradient{{"x", x}, {"d_out", floats({3, 1}, {1, 2, 5})}, {"group_sizes", integers({3}, {1, 0, 2})}};
  check_output(compute("grouped_weight_gradient", gradient, {}), {3, 4, 0, 0, 8, 2}, "d_weight");
}

TEST_CASE("the routing reference breaks ties by order, and leaves near ties undefined") {
  const float two = std::log(2.F);
  Tensors inputs{{"logits", floats({2, 4}, {0, 2 * two, 0, two, two, 0, 0, 0})}};
  const Outputs plain = compute("top_k_routing", inputs, {{"k", 2}, {"normalize", false}});
  check_output(plain, {0.5, 0.25, 0.4, 0.2}, "weights");
  check_output(plain, {1, 3, 0, 1}, "indices");
  check_output(plain, {0, 0, 0, 1}, "ranks");
  check_output(plain, {1, 2, 0, 1}, "group_sizes");

  // Every score is a half. The first group has the best expert, and the second the best two.
  inputs = {{"logits", floats({1, 4}, {0, 0, 0, 0})}, {"bias", floats({4}, {3, -2, 1, 2})}};
  const Outputs grouped =
      compute("top_k_routing", inputs,
              {{"k", 2}, {"scoring", "sigmoid"}, {"expert_groups", 2}, {"kept_groups", 1}, {"scale", 3}});
  check_output(grouped, {3, 2}, "indices");
  check_output(grouped, {1.5, 1.5}, "weights");

  const Outputs close = compute("top_k_routing", {{"logits", floats({1, 3}, {0, 1e-7F, -5})}}, {{"k", 1}});
  check_output(close, {NAN}, "indices");
  check_output(close, {NAN, NAN, 0}, "group_sizes");
}

TEST_CASE("a latent token's value is the start of its key") {
  // Only the last channel tells the keys apart, and makes their weights 1 to 3.
  const Tensors inputs{{"q", floats({1, 1, 2}, {0, 1})},
                       {"latent_pages", floats({3, 1, 2}, {8, std::log(3.F), 100, 100, 4, 0})},
                       {"lengths", integers({1}, {2})},
                       {"page_indices", integers({1, 3}, {2, 0, 1})}};
  check_output(compute("mla_decode", inputs, {{"rope_dim", 1}, {"sm_scale", 1.0}}), {7});
}

TEST_CASE("a reference refuses inputs that it cannot read") {
  const Tensor matrix = floats({1, 2}, {1, 2});
  CHECK_THROWS_WITH(compute("matmull", {}, {}), says("did you mean 'matmul'"));
  CHECK_THROWS_WITH(compute("matmul", {{"a", matrix}}, {}), says("needs an input named b"));
  CHECK_THROWS_WITH(compute("matmul", {{"a", matrix}, {"b", matrix}}, {}), says("needs b of shape [2, any]"));

  const Tensor pages = floats({1, 2, 1, 1}, {1, 2});
  Tensors paged{{"q", floats({1, 1, 1}, {1})},
                {"k_pages", pages},
                {"v_pages", pages},
                {"lengths", integers({1}, {2})},
                {"page_indices", integers({1, 2}, {0, 2})}};
  CHECK_THROWS_WITH(compute("paged_attention", paged, {}), says("page_indices[0, 1] is 2; it must be from 0 to 1"));
  paged["lengths"] = integers({1}, {3});
  CHECK_THROWS_WITH(compute("paged_attention", paged, {}), says("lengths[0] is 3; it must be from 0 to 2"));
}

}  // namespace tpusim::reference
