#include "exporter/constants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "exporter/python/text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr int64_t most_numbers_written = 1 << 20;

std::string integer_array(const std::vector<int32_t>& values, DType dtype, std::string_view library) {
  Shape numbers;
  for (const int32_t value : values)
    numbers.push_back(dtype == DType::u32 ? int64_t{static_cast<uint32_t>(value)} : value);
  const int64_t step = numbers.size() > 3 ? numbers[1] - numbers[0] : 0;
  const auto breaks_step = [&](int64_t before, int64_t after) { return after - before != step; };
  if (step == 0 || std::ranges::adjacent_find(numbers, breaks_step) != numbers.end())
    return fmt::format("{}.array([{}], {})", library, join(numbers), dtype_literal(dtype));
  return fmt::format("{}.arange({}, {}{}, dtype={})", library, numbers.front(), numbers.back() + step,
                     step == 1 ? "" : fmt::format(", {}", step), dtype_literal(dtype));
}

}  // namespace

std::string constant_array(const HbmTensor& tensor, uint64_t seed) {
  const Type& type = tensor.type;
  const Fill& fill = tensor.fill;
  // What XLA computes it may leave in VMEM, so only a tensor that the kernel expects there is left to it.
  const std::string_view library = tensor.in_vmem ? "jnp" : "np";
  const int64_t size = element_count(type.shape);
  if (fill.kind == Fill::Kind::uniform && fill.low == fill.high) {
    const std::string number =
        is_float(type.dtype) ? float_literal(fill.low) : std::to_string(static_cast<int64_t>(fill.low));
    return fmt::format("{}.full({}, {}, {})", library, tuple_of(type.shape), number, dtype_literal(type.dtype));
  }
  if (fill.kind == Fill::Kind::values && std::ssize(fill.values) < size) {
    Shape column = type.shape;
    column.back() = 1;
    return fmt::format("{}.broadcast_to({}.reshape({}), {})", library, integer_array(fill.values, type.dtype, library),
                       join(column), tuple_of(type.shape));
  }
  if (size > most_numbers_written)
    refuse("the constant {} has {} elements, too many to write into a module; make it an input", tensor.name, size);

  const Tensor contents = generate(fill, type, seed, tensor.name);
  std::string array;
  if (is_float(type.dtype)) {
    std::vector<std::string> numbers;
    for (const float number : contents.floats())
      numbers.push_back(std::isfinite(number) ? fmt::format("{}", number) : float_literal(number));
    array = fmt::format("{}.array([{}], {})", library, join(numbers), dtype_literal(type.dtype));
  } else {
    array = integer_array(contents.integers(), type.dtype, library);
  }
  return type.rank() == 1 ? array : fmt::format("{}.reshape({})", array, tuple_of(type.shape));
}

}  // namespace tpusim::exporter
