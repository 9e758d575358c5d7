#include "driver/verify/verify.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "isa/values/position.hpp"

namespace tpusim::driver {
namespace {

constexpr size_t most_mismatches = 5;
constexpr int64_t chunk_elements = 1 << 14;

double badness(double got, double expected) {
  const double difference = std::abs(got - expected);
  return std::isnan(difference) ? std::numeric_limits<double>::infinity() : difference;
}

double badness_of(const Mismatch& mismatch) { return badness(mismatch.got, mismatch.expected); }

// Keeps the list short, with the worst first.
void keep_worst(std::vector<Mismatch>& worst, Mismatch mismatch) {
  const auto place = std::ranges::upper_bound(worst, badness_of(mismatch), std::greater(), badness_of);
  worst.insert(place, std::move(mismatch));
  if (worst.size() > most_mismatches) worst.pop_back();
}

// Against all zeros nothing is relative. The largest output then gives the scale, or else the error stands as it is.
double fallback_squares(const reference::Outputs& expected) {
  double largest = 0;
  for (const auto& [name, output] : expected) {
    double squares = 0;
    for (const double value : output.values) squares += std::isfinite(value) ? value * value : 0;
    largest = std::max(largest, squares);
  }
  return largest > 0 ? largest : 1;
}

Comparison compare(const std::string& name, const Tensor& output, const reference::Outputs& all_expected,
                   double tolerance, std::vector<Mismatch>& worst) {
  const std::vector<double>& expected = all_expected.at(name).values;
  Comparison comparison;
  double error_squares = 0;
  double expected_squares = 0;
  double least_kept = 0;
  for (int64_t first = 0; first < output.size(); first += chunk_elements) {
    int64_t at = first - 1;
    for (const double got : exact_values(output, first, std::min(chunk_elements, output.size() - first))) {
      const double wanted = expected[++at];
      if (std::isnan(wanted)) {
        ++comparison.skipped;
        continue;
      }
      ++comparison.compared;
      if (std::isinf(wanted) && got == wanted) continue;
      const double error = badness(got, wanted);
      if (std::isinf(error)) {
        ++comparison.not_finite;
      } else {
        error_squares += error * error;
        expected_squares += wanted * wanted;
        comparison.max_abs_error = std::max(comparison.max_abs_error, error);
      }
      if (error <= least_kept) continue;
      keep_worst(worst, {name, unravel(at, output.type.shape), got, wanted});
      if (worst.size() == most_mismatches) least_kept = badness_of(worst.back());
    }
  }
  comparison.relative_l2_error =
      std::sqrt(error_squares / (expected_squares > 0 ? expected_squares : fallback_squares(all_expected)));
  comparison.passed = comparison.not_finite == 0 && comparison.relative_l2_error <= tolerance;
  return comparison;
}

}  // namespace

std::vector<double> exact_values(const Tensor& tensor, int64_t first, int64_t count) {
  if (tensor.type.dtype == DType::i32) {
    std::vector<int32_t> integers(count);
    std::memcpy(integers.data(), &tensor.bytes[first * sizeof(int32_t)], count * sizeof(int32_t));
    return {integers.begin(), integers.end()};
  }
  std::vector<float> floats(count);
  tensor.read(first, floats);
  return {floats.begin(), floats.end()};
}

Verification verify(const Tensors& outputs, const reference::Outputs& expected, double tolerance) {
  Verification all{.tolerance = tolerance};
  for (const auto& [name, output] : outputs) {
    const auto wanted = expected.find(name);
    if (wanted == expected.end() || wanted->second.shape != output.type.shape) continue;
    std::vector<Mismatch> worst;
    const Comparison one = compare(name, output, expected, tolerance, worst);
    all.outputs.emplace_back(name, one);
    all.passed = all.passed && one.passed;
    all.relative_l2_error = std::max(all.relative_l2_error, one.relative_l2_error);
    all.max_abs_error = std::max(all.max_abs_error, one.max_abs_error);
    all.compared += one.compared;
    all.skipped += one.skipped;
    all.not_finite += one.not_finite;
    if (one.passed) continue;
    for (Mismatch& mismatch : worst) keep_worst(all.worst, std::move(mismatch));
  }
  return all;
}

}  // namespace tpusim::driver
