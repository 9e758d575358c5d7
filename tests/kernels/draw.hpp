// Seeded random choices for property tests, and the checks that those tests share.
#pragma once

#include <cmath>
#include <initializer_list>
#include <random>

#include "driver/tensors/supplied.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/json.hpp"

namespace tpusim::testing {

// The standard library's distributions differ between hosts; its engines do not.
class Draw {
 public:
  explicit Draw(int seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  bool one_in(int64_t times) { return between(1, times) == 1; }
  template <typename Choice = int64_t>
  Choice one_of(std::initializer_list<std::type_identity_t<Choice>> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

inline std::string describe(const driver::Job& job) {
  std::string text = job.kernel + " on " + std::to_string(job.chip.figures.cores) + " core(s):";
  for (const Settings* settings : {&job.shape, &job.params, &job.tiling}) {
    for (const auto& [key, value] : *settings) text += " " + key + "=" + driver::to_string(value);
  }
  for (const auto& input : job.inputs) text += " +" + input.first;
  return text;
}

// A job on one core or two, in bf16 or in exact f32.
inline driver::Job random_job(const std::string& kernel, Draw& draw) {
  const std::string cores = draw.one_in(3) ? "2" : "1";
  driver::Job job = job_from(R"({"vmem_limit_mib": "max", "kernel": ")" + kernel +
                             R"(", "chip": {"base": "v5e", "cores": )" + cores + "}}");
  job.seed = draw.between(0, 1000);
  if (draw.one_in(2)) job.params = {{"dtype", "f32"}, {"precision", "highest"}};
  return job;
}

inline void add_random_scoring(driver::Job& job, Draw& draw) {
  if (draw.one_in(3)) job.params["sm_scale"] = draw.one_of<double>({0.05, 0.25, 1.0});
  if (draw.one_in(3)) job.params["soft_cap"] = draw.one_of<double>({1.5, 30.0});
  if (draw.one_in(3)) job.params["sliding_window"] = draw.between(2, 200);
}

inline void add_random_heads(driver::Job& job, Draw& draw, int64_t kv_heads) {
  job.shape["kv_heads"] = kv_heads;
  job.shape["q_heads"] = kv_heads * draw.one_of({1, 2, 3});
  job.shape["head_dim"] = draw.one_of({32, 80, 128});
}

// With no query at all, there may be no defined output to verify.
inline bool is_empty_batch(const driver::Job& job) {
  return std::ranges::any_of(job.inputs, [](const auto& input) {
    if (input.first != "q_lens" && input.first != "effective_q_lens") return false;
    const std::vector<int32_t> counts = driver::describe_input(input.first, input.second, true).fill.value().values;
    return std::ranges::max(counts) == 0;
  });
}

inline Ran run_verified(const driver::Job& job, bool keeps_outputs = false) {
  INFO(describe(job));
  Ran ran = run_job(job, {.keeps_outputs = keeps_outputs});
  REQUIRE((ran.verification.has_value() || is_empty_batch(job)));
  const driver::Verification verification = ran.verification.value_or(driver::Verification());
  INFO(verification.text << ", " << verification.bound_used << " of its bound");
  CHECK(verification.passed);
  return ran;
}

// Runs two forms of one computation. Each must match the reference, and the other up to the outputs' rounding.
inline void check_same_result(const driver::Job& first, const driver::Job& second) {
  const Ran one = run_verified(first, true);
  const Ran other = run_verified(second, true);
  INFO(describe(first) << "\nagainst " << describe(second));
  // What the reference leaves undefined may differ.
  if (!one.verification || one.verification->skipped > 0) return;
  for (const auto& [name, tensor] : one.outputs) {
    const std::vector<float> left = tensor.floats();
    const std::vector<float> right = other.floats(name);
    double difference = 0;
    double size = 0;
    for (size_t i = 0; i < left.size(); ++i) {
      difference += std::pow(left[i] - right[i], 2);
      size += std::pow(left[i], 2);
    }
    CHECK(std::sqrt(difference) <= (tensor.type.dtype == DType::f32 ? 1e-5 : 8e-3) * std::sqrt(size));
  }
}

}  // namespace tpusim::testing
