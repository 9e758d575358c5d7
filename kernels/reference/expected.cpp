#include "kernels/reference/expected.hpp"

#include <cmath>

namespace tpusim::reference {

void Expected::add_noise(int64_t element, double error) {
  allocate_noise();
  const double before = noise[element];
  noise[element] = static_cast<float>(std::sqrt((before * before) + (error * error)));
}

void Expected::add(int64_t first, std::span<const double> terms, std::span<const double> variances) {
  accumulate(values, first, terms);
  for (int64_t i = 0; i < std::ssize(variances); ++i) add_noise(first + i, std::sqrt(variances[i]));
}

Expected filled(Shape shape, double value) {
  std::vector<double> values(element_count(shape), value);
  return {std::move(shape), std::move(values)};
}

Expected widened(const Tensor& tensor) {
  Expected result = filled(tensor.type.shape, 0);
  read(tensor, 0, result.values);
  return result;
}

Outputs single_output(Expected out) {
  Outputs outputs;
  outputs["out"] = std::move(out);
  return outputs;
}

}  // namespace tpusim::reference
