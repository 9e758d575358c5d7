// The kernels of a transformer's step against their references, and the gradients against the forward references.
#include <numeric>

#include "kernels/draw.hpp"
#include "kernels/reference/reference.hpp"

namespace tpusim::testing {
namespace {

using driver::Job;

Job random_matrix_job(const std::string& kernel, Draw& draw, const std::string& columns = "cols") {
  Job job = random_job(kernel, draw);
  job.shape = {{"rows", draw.between(1, 300)}, {columns, draw.between(2, 500)}};
  job.tiling["block_rows"] = draw.one_of({8, 40, 128});
  return job;
}

Tensor wave(const Shape& shape, double frequency) {
  std::vector<float> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(std::sin(frequency * static_cast<double>(i + 1)));
  return Tensor::from_floats({DType::f32, shape}, values);
}

// How the sum of `out` times d_out changes with each element of one input.
std::vector<double> numeric_gradient(const std::string& forward, Tensors inputs, const std::string& name) {
  const std::vector<float> d_out = inputs.at("d_out").floats();
  const std::vector<float> values = inputs.at(name).floats();
  const Type type = inputs.at(name).type;
  const auto loss_with = [&](size_t index, float value) {
    std::vector<float> changed = values;
    changed[index] = value;
    inputs[name] = Tensor::from_floats(type, changed);
    const std::vector<double> out = reference::compute(forward, inputs, {}).at("out").values;
    return std::inner_product(out.begin(), out.end(), d_out.begin(), 0.0);
  };
  std::vector<double> gradient(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const float above = values[i] + 1e-3F;
    const float below = values[i] - 1e-3F;
    gradient[i] = (loss_with(i, above) - loss_with(i, below)) / (above - below);
  }
  return gradient;
}

void check_near(const reference::Expected& got, const std::vector<double>& expected) {
  REQUIRE(got.values.size() == expected.size());
  for (size_t i = 0; i < expected.size(); ++i) CHECK(got.values[i] == Approx(expected[i]).margin(1e-4));
}

}  // namespace

TEST_CASE("the step's kernels of rows and elements match their references") {
  Draw draw(GENERATE(range(0, 8)));
  for (const std::string kernel : {"activation", "activation_backward", "column_sum", "adam"}) {
    Job job = random_matrix_job(kernel, draw);
    job.tiling["block_cols"] = draw.one_of({128, 256});
    if (kernel.starts_with("activation")) {
      job.params["activation"] = draw.one_of<const char*>({"none", "relu", "gelu", "silu"});
      job.params["gated"] = draw.one_in(2);
    }
    if (kernel == "adam") job.params["step"] = draw.between(1, 20);
    run_verified(job);
  }

  for (const char* kernel : {"adam", "adafactor"}) {
    Job job = random_matrix_job(kernel, draw);
    job.params["master_dtype"] = "bf16";
    run_verified(job);
  }

  for (const char* kernel : {"combine_experts", "combine_experts_backward"}) {
    Job job = random_matrix_job(kernel, draw);
    job.shape["k"] = draw.between(1, 4);
    run_verified(job);
  }

  Job norm = random_matrix_job("norm_backward", draw);
  norm.params["norm"] = draw.one_of<const char*>({"rms_norm", "layer_norm"});
  norm.params["residual"] = draw.one_in(2);
  run_verified(norm);

  Job adafactor = random_matrix_job("adafactor", draw);
  adafactor.params["clip"] = draw.one_of<double>({0.5, 10.0});
  run_verified(adafactor);

  Job rope = random_matrix_job("rope", draw, "head_dim");
  rope.shape["head_dim"] = draw.one_of({2, 64, 80, 128, 256});
  rope.shape["heads"] = draw.between(1, 5);
  run_verified(rope);
}

TEST_CASE("the step's kernels that index by token match their references") {
  Draw draw(GENERATE(range(0, 6)));
  Job loss = random_matrix_job("cross_entropy", draw, "vocab");
  loss.tiling["block_vocab"] = draw.one_of({128, 256});
  run_verified(loss);

  Job lookup = random_matrix_job("embedding", draw);
  lookup.shape["vocab"] = draw.between(1, 200);
  run_verified(lookup);
  lookup.kernel = "embedding_backward";
  lookup.tiling = {{"block_rows", 128}, {"block_vocab", draw.one_of({40, 128})}, {"block_cols", 256}};
  run_verified(lookup);

  Job write = random_job("cache_write", draw);
  write.shape = {{"runs", draw.between(1, 30)},
                 {"kv_heads", draw.between(1, 3)},
                 {"run_len", draw.one_of({1, 5, 16})},
                 {"head_dim", 128},
                 {"page_size", 16},
                 {"num_pages", 30}};
  write.tiling["block_runs"] = 8;
  run_verified(write);
  write.params["dtype"] = draw.one_of<const char*>({"i8", "fp8_e4m3"});
  run_verified(write);
}

TEST_CASE("the gradients of products match their references") {
  Draw draw(GENERATE(range(0, 6)));
  Job weights = random_job("weight_gradient", draw);
  weights.shape = {{"m", draw.between(1, 300)}, {"k", draw.between(1, 300)}, {"n", draw.between(1, 300)}};
  weights.tiling = {{"block_m", draw.one_of({40, 128})}, {"block_k", 128}, {"block_n", draw.one_of({128, 256})}};
  run_verified(weights);
  weights.chip = driver::shipped_chip("v6e");
  weights.params["dtype"] = draw.one_of<const char*>({"i8", "fp8_e4m3"});
  run_verified(weights);

  Job attention = random_job("naive_attention_backward", draw);
  attention.shape = {{"batch", draw.between(1, 2)}, {"q_len", draw.between(1, 200)}, {"kv_len", draw.between(2, 300)}};
  add_random_heads(attention, draw, draw.between(1, 2));
  attention.tiling = {{"block_q", draw.one_of({40, 128})}, {"block_kv", 128}};
  run_verified(attention);
}

TEST_CASE("the references of gradients agree with differences of the forward ones") {
  const std::string norm = GENERATE("rms_norm", "layer_norm");
  const Tensors rows{
      {"x", wave({3, 7}, 0.9)}, {"weight", wave({7}, 2.1)}, {"bias", wave({7}, 1)}, {"d_out", wave({3, 7}, 1.7)}};
  const reference::Outputs gradients = reference::compute("norm_backward", rows, {{"norm", norm}});
  check_near(gradients.at("dx"), numeric_gradient(norm, rows, "x"));
  const Tensors results{{"x", wave({2, 3, 7}, 0.9)}, {"weights", wave({3, 2}, 2.1)}, {"d_out", wave({3, 7}, 1.7)}};
  const reference::Outputs combined = reference::compute("combine_experts_backward", results, {});
  check_near(combined.at("dx"), numeric_gradient("combine_experts", results, "x"));
  check_near(combined.at("d_weights"), numeric_gradient("combine_experts", results, "weights"));
  check_near(gradients.at("d_weight"), numeric_gradient(norm, rows, "weight"));

  // With the identity for v, attention's output is its probabilities.
  const Shape square{1, 1, 2, 2};
  Tensors heads{{"q", wave(square, 0.9)},
                {"k", wave(square, 2.1)},
                {"d_out", wave(square, 1.7)},
                {"v", Tensor::from_floats({DType::f32, square}, std::vector<float>{1, 0, 0, 1})}};
  const std::vector<double> p = reference::compute("naive_attention", heads, {}).at("out").values;
  heads["probabilities"] = Tensor::from_floats({DType::f32, square}, std::vector<float>(p.begin(), p.end()));
  heads["v"] = wave(square, 1.3);
  const reference::Outputs through = reference::compute("naive_attention_backward", heads, {});
  for (const std::string name : {"q", "k", "v"})
    check_near(through.at("d" + name), numeric_gradient("naive_attention", heads, name));
}

TEST_CASE("a token that is out of range is refused by position") {
  CHECK_THROWS_WITH(run_job(R"({"kernel": "embedding", "shape": {"vocab": 9, "cols": 8}, "inputs": {"ids": [0, 9]}})"),
                    says("ids[1] is 9"));
}

}  // namespace tpusim::testing
