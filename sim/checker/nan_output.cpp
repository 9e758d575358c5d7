#include "sim/checker/nan_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "isa/values/number_format.hpp"
#include "isa/values/position.hpp"
#include "sim/checker/outputs.hpp"
#include "support/text.hpp"

namespace tpusim::sim {
namespace {

struct NanCount {
  int64_t count = 0;
  int64_t first = 0;
};

// The mark of uninitialised data does not count: it has a warning of its own.
NanCount count_nans(const Tensor& tensor) {
  constexpr int64_t chunk_size = 4096;
  const auto is_plain_nan = [](float value) { return std::isnan(value) && !is_poison(std::bit_cast<uint32_t>(value)); };
  NanCount found;
  std::vector<float> chunk;
  for (int64_t start = 0; is_float(tensor.type.dtype) && start < tensor.size(); start += chunk_size) {
    chunk.resize(std::min(chunk_size, tensor.size() - start));
    tensor.read(start, chunk);
    const int64_t count = std::ranges::count_if(chunk, is_plain_nan);
    if (count > 0 && found.count == 0)
      found.first = start + (std::ranges::find_if(chunk, is_plain_nan) - chunk.begin());
    found.count += count;
  }
  return found;
}

}  // namespace

std::optional<Warning> find_nan_output(const Program& program, const Tensors& hbm) {
  FoldedWarnings warnings;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    const HbmTensor& tensor = program.tensors[i];
    const NanCount nans = tensor.is_output() ? count_nans(hbm.at(tensor.name)) : NanCount();
    if (nans.count == 0) continue;
    const std::string message = fmt::format(
        "{} of the {} elements of the output {} are NaN, from {}[{}] on; --trap-nan finds the operation that makes "
        "the first",
        nans.count, element_count(tensor.type.shape), tensor.name, tensor.name,
        join(unravel(nans.first, tensor.type.shape)));
    warnings.add({WarningKind::nan_output, message, where_written(program, i), "", tensor.name});
  }
  const auto brings_nan = [&](const HbmTensor& tensor) {
    return tensor.role == Role::input && count_nans(hbm.at(tensor.name)).count > 0;
  };
  if (warnings.list().empty() || std::ranges::any_of(program.tensors, brings_nan)) return std::nullopt;
  return warnings.list().front();
}

}  // namespace tpusim::sim
