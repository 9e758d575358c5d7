// Verification must pass right kernels in any usual style and shape, and name what is wrong with the others.
#include "kernels/draw.hpp"
#include "support/text.hpp"

namespace tpusim::testing {
namespace {

const std::string plain_attention = R"(
    kernel mine(q: bf16[1, 1, q_len, 64], k: bf16[1, 1, kv_len, 64], v: bf16[1, 1, kv_len, 64]) -> (out: bf16[1, 1, q_len, 64]):
        example q_len = 1024, kv_len = q_len
        param causal = True, soft_cap = None, sliding_window = None
        reference("flash_attention")
        grid i: q_len // 128
        block q[None, None, 128, 64] at (0, 0, i, 0), out[None, None, 128, 64] at (0, 0, i, 0)
        block k[None, None, round_up(kv_len, 128), 64] at (0, 0, 0, 0), v[None, None, round_up(kv_len, 128), 64] at (0, 0, 0, 0)
        keys, vectors = [where(iota(x.shape, 0) < kv_len, x[...], 0) for x in (k, v)]
        s = (q[...] @ keys.T) * 0.125
        if soft_cap is not None:
            s = tanh(s / soft_cap) * soft_cap
        row, key = iota(s.shape, 0) + i * 128, iota(s.shape, 1)
        seen = key <= row if causal else key < kv_len
        if sliding_window is not None:
            seen = seen & (key > row - int(sliding_window))
        s = where(seen, s, -inf)
        p = exp(s - reduce_max(s, 1))
        out[...] = bf16((bf16(p) @ vectors) / reduce_sum(p, 1))
)";

const std::string plain_product = R"(
    kernel mine(a: bf16[128, 1024], b: bf16[1024, 128], bias: bf16[128]) -> (out: bf16[128, 128]):
        param activation = "silu"
        reference("matmul")
        grid i: 1
        bias = bias.reshape((1, 128))
        block a[128, 1024] at (0, 0), b[1024, 128] at (0, 0), bias[1, 128] at (0, 0), out[128, 128] at (0, 0)
        x = a[...] @ b[...]
        x = x + f32(bias[...])
        out[...] = bf16(x / (1 + exp(-x)))
)";

const std::string plain_norm = R"(
    kernel mine(x: bf16[40, 2048], weight: bf16[2048], bias: bf16[2048]) -> (out: bf16[40, 2048]):
        reference("layer_norm")
        grid i: 5
        weight, bias = weight.reshape((1, 2048)), bias.reshape((1, 2048))
        block x[8, 2048] at (i, 0), weight[1, 2048] at (0, 0), bias[1, 2048] at (0, 0), out[8, 2048] at (i, 0)
        row = f32(x[...])
        mean = reduce_sum(row, 1) / 2048
        variance = reduce_sum((row - mean) * (row - mean), 1) / 2048
        normal = (row - mean) * rsqrt(variance + 1e-5)
        out[...] = bf16(normal * f32(weight[...]) + f32(bias[...]))
)";

const std::string plain_sum = R"(
    kernel mine(x: f32[512, 128]) -> (out: f32[1, 1]):
        reference("tiled_sum")
        grid i: 1
        block x[512, 128] at (0, 0), out[1, 1] at (0, 0)
        out[...] = reduce_sum(reduce_sum(x[...], 0), 1)
)";

struct Variant {
  const std::string& source;
  std::string from;
  std::string to;
  std::string keys = "{}";
  std::string pattern;
};

Ran run_variant(const Variant& variant) {
  const size_t at = variant.source.find(variant.from);
  REQUIRE(at != std::string::npos);
  return run_kernel(std::string(variant.source).replace(at, variant.from.size(), variant.to), {}, variant.keys);
}

}  // namespace

TEST_CASE("right kernels pass in any usual style") {
  const std::string capped = R"({"params": {"soft_cap": 50, "sliding_window": 300}})";
  const std::vector<Variant> styles{
      {plain_attention, "(q[...] @ keys.T) * 0.125", "(bf16(f32(q[...]) * 0.11) @ keys.T) * (0.125 / 0.11)", capped},
      {plain_attention, "(q[...] @ keys.T) * 0.125", "f32(bf16(q[...] @ keys.T)) * 0.125"},
      {plain_attention, "exp(s - reduce_max(s, 1))", "exp2(s * 1.442695041 - reduce_max(s, 1) * 1.442695041)", capped},
      {plain_attention, "exp(s - reduce_max(s, 1))", "f32(exp(bf16(s - reduce_max(s, 1))))"},
      {plain_attention, "(bf16(p) @ vectors) / reduce_sum(p, 1)", "bf16(p / reduce_sum(p, 1)) @ vectors"},
      {plain_attention, "-inf", "-1e9"},
      {plain_product, "a[...] @ b[...]",
       "f32(sum([bf16(a[:, ds(n * 128, 128)] @ b[ds(n * 128, 128)]) for n in range(8)]))"},
      {plain_product, "x + f32(bias[...])", "bf16(x) + bias[...]"},
      {plain_norm, "reduce_sum((row - mean) * (row - mean), 1) / 2048",
       "reduce_sum(row * row, 1) / 2048 - mean * mean"},
      {plain_norm, "bf16(normal * f32(weight[...]) + f32(bias[...]))", "bf16(normal) * weight[...] + bias[...]"},
      {plain_sum, "reduce_sum(x[...], 0), 1", "reduce_sum(x[...], 1), 0"},
  };
  for (const Variant& style : styles) {
    const driver::Verification found = run_variant(style).verification.value();
    INFO(style.to << " uses " << found.bound_used << " of its bound");
    CHECK(found.passed);
  }
}

TEST_CASE("a wrong kernel fails, and the verdict names its pattern") {
  const std::string padded = R"({"params": {"causal": false}, "shape": {"q_len": 128, "kv_len": 1020}})";
  const std::vector<Variant> bugs{
      {plain_attention, "key > row -", "key >= row -", R"({"params": {"sliding_window": 512}})",
       "out is wrong in rows 512 and up\nout is what comes out if a query sees the key before its window"},
      {plain_attention, "key <= row", "key <= row + (1 if i == 2 else 0)", "{}",
       "in rows 256 to 383\nout is what comes out if a query sees the key after its last one"},
      {plain_attention, "key < kv_len", "key < kv_len - 1", padded, "the last key is ignored"},
      {plain_attention, "key < kv_len", "key >= 0", padded, "out is wrong"},
      {plain_attention, "s = tanh(s / soft_cap) * soft_cap", "pass", R"({"params": {"soft_cap": 50}})",
       "the soft cap is left out"},
      {plain_attention, "exp(s - reduce_max(s, 1))", "exp(s)", "{}", "all of them are NaN or infinite"},
      {plain_attention, "bf16(p) @", "bf16(where(row == 1023, 0.0, p)) @", "{}", "in row 1023; all of them are 0"},
      {plain_attention, "bf16(p) @", "bf16(where(row % 128 == 5, 2 * p, p)) @", "{}",
       "rows 5, 133 and so on, 128 apart; they are about 2 times what is expected"},
      {plain_product, "x + f32(bias[...])", "x", "{}", "the bias is left out"},
      {plain_product, "x / (1 + exp(-x))", "max(x, 0)", "{}", "the activation is ReLU"},
      {plain_product, "a[...] @", "where(iota(a.shape, 1) == 700, 0, a[...]) @", "{}", "out is wrong"},
      {plain_norm, " + 1e-5", "", "{}", "epsilon is left out"},
      {plain_norm, " * rsqrt(variance + 1e-5)", "", "{}", "out is wrong throughout"},
      {plain_norm, "(row - mean) * rsqrt", "row * rsqrt", "{}", "out is wrong"},
      {plain_sum, "x[...]", "f32(bf16(x[...]))", R"({"params": {"precision": "highest"}})", "out is wrong"},
      {plain_sum, "x[...]", "where(iota(x.shape, 0) * 128 + iota(x.shape, 1) == 999, 0, x[...])", "{}", "out is wrong"},
  };
  for (const Variant& bug : bugs) {
    INFO(bug.from << " as " << bug.to);
    CHECK(run_kernel(bug.source, {}, bug.keys).verified());
    const driver::Verification found = run_variant(bug).verification.value();
    CHECK_FALSE(found.passed);
    CHECK_THAT(join(found.patterns, "\n"), says(bug.pattern));
  }
}

TEST_CASE("gradients pass although the weights of some keys underflow") {
  driver::Job job = job_from(R"({"kernel": "flash_attention_backward", "seed": 243010, "vmem_limit_mib": "max",
      "shape": {"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": 244, "kv_len": 244, "head_dim": 2, "v_head_dim": 256},
      "inputs": {"q_segment_ids": true, "kv_segment_ids": true, "bias": true}})");
  job.params = {{"dtype", GENERATE(as<std::string>(), "bf16", "f32")}, {"precision", "highest"}};
  run_verified(job);
}

TEST_CASE("degenerate shapes pass, although their terms cancel") {
  Draw draw(GENERATE(range(0, 12)));
  const auto tiny = [&] { return draw.one_of({1, 1, 2, 3, 8, 9}); };
  for (const std::string kernel : {"flash_attention", "flash_attention_backward", "naive_attention_backward"}) {
    driver::Job job = random_job(kernel, draw);
    if (draw.one_in(2)) job.params.erase("precision");
    job.shape = {{"batch", 1},      {"q_heads", 2},     {"kv_heads", 1},
                 {"q_len", tiny()}, {"kv_len", tiny()}, {"head_dim", tiny()}};
    run_verified(job);
  }
  for (const std::string kernel :
       {"softmax", "layer_norm", "rms_norm", "norm_backward", "column_sum", "tiled_sum", "adafactor"}) {
    driver::Job job = random_job(kernel, draw);
    job.shape = {{"rows", tiny()}, {"cols", tiny()}};
    if (kernel == "norm_backward" && draw.one_in(2)) job.params["norm"] = "layer_norm";
    run_verified(job);
  }
  driver::Job product = random_job("matmul", draw);
  product.params.erase("precision");
  product.shape = {{"m", tiny()}, {"k", draw.one_of({1, 2, 300})}, {"n", tiny()}};
  run_verified(product);
}

}  // namespace tpusim::testing
