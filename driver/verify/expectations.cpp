#include "driver/verify/expectations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "driver/tensors/supplied.hpp"
#include "kernels/reference/reference.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

bool is_narrow_float(const Type& type) { return is_float(type.dtype) && type.dtype != DType::f32; }

bool is_half_float(const HbmTensor& tensor) {
  return is_narrow_float(tensor.type) && bit_size(tensor.type.dtype) == 16;
}

bool asks_for_highest_precision(const Job& job) {
  const auto precision = job.params.find("precision");
  return precision != job.params.end() && precision->second == Setting("highest");
}

// Whether it holds a float that is narrower than f32, or has a product that rounds its operands to one.
bool has_narrow_arithmetic(const Stage& stage) {
  const auto rounds_operands = [&](const Instruction& instruction) {
    return info(instruction.opcode).unit == Unit::mxu && stage.type_of(instruction.operands[1]).dtype == DType::f32 &&
           std::get<int64_t>(instruction.operands.back()) < 6;
  };
  return std::ranges::any_of(stage.tile_types, is_narrow_float) || std::ranges::any_of(stage.code, rounds_operands);
}

double squared_norm(std::span<const double> values) {
  double total = 0;
  for (const double value : values) total += std::isfinite(value) ? value * value : 0;
  return total;
}

double root_mean_square(std::span<const double> values) {
  return std::sqrt(squared_norm(values) / static_cast<double>(values.size()));
}

reference::Outputs reference_outputs(const CompiledJob& compiled, const reference::Inputs& inputs,
                                     const reference::Options& options) {
  const Job& job = compiled.job;
  reference::Outputs outputs = reference::compute(job.reference, inputs, reference_settings(job), options);

  std::vector<std::string> names;
  for (const auto& [name, expected] : outputs) names.push_back(name);
  bool any_in_common = false;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    const auto expected = outputs.find(tensor.name);
    if (!tensor.is_output() || expected == outputs.end()) continue;
    any_in_common = true;
    if (expected->second.shape == tensor.type.shape) continue;
    refuse("the {} reference gives {} the shape {}, but the kernel's is {}", job.reference, tensor.name,
           to_string(expected->second.shape), to_string(tensor.type.shape));
  }
  if (!any_in_common)
    refuse("the {} reference computes {}; give the kernel's outputs those names", job.reference, join(names));
  return outputs;
}

Bounds rounding_bounds(DType dtype) {
  if (!is_float(dtype)) return {.truncates = true};
  // The smallest step of the type. A TPU flushes what is below f32's normal numbers to zero.
  const double smallest = std::max<double>(std::ldexp(1, 1 - info(dtype).exponent_bias - info(dtype).mantissa_bits),
                                           std::numeric_limits<float>::min());
  return {.relative = reference::roundoff(dtype), .absolute = smallest};
}

// A file does not say which terms made its values, and may hold rounding errors of its own. So the whole has a
// tolerance, and each row and element has a generous bound in proportion to its row's scale.
Expectation file_expectation(const CompiledJob& compiled, const HbmTensor& tensor, const TensorSource& source,
                             const reference::Formats& formats) {
  const DType integers = tensor.type.dtype == DType::u32 ? DType::u32 : DType::i32;
  const Tensor stored =
      load_tensor(source, tensor, is_float(tensor.type.dtype) ? DType::f32 : integers, compiled.job.seed);
  reference::Expected expected{tensor.type.shape, exact_values(stored, 0, stored.size())};
  const DType stored_as = describe_input(tensor.name, source, false).dtype.value_or(DType::f32);
  const bool is_exact = formats.products == DType::f32 && stored_as == DType::f32 && tensor.type.dtype == DType::f32;
  const double tolerance = is_exact ? 1e-4 : 1e-2;

  const double relative = 4 * tolerance;
  const double least_scale = root_mean_square(expected.values) / 16;
  const int64_t columns = planes_of(expected.shape).columns;
  for (int64_t first = 0; first < stored.size(); first += columns) {
    const double scale = std::max(root_mean_square(std::span(expected.values).subspan(first, columns)), least_scale);
    expected.noise.insert(expected.noise.end(), columns, static_cast<float>(relative * scale));
  }
  return {
      std::move(expected), {.relative = relative, .judges_roundings = least_scale > 0, .tolerance = tolerance}, true};
}

// A job's own tolerance is all that is judged. Errors are then ranked by their plain size.
void impose_tolerance(Expectation& expectation, double tolerance) {
  expectation.expected.noise.clear();
  const double absolute =
      std::max<double>(tolerance * root_mean_square(expectation.expected.values), std::numeric_limits<float>::min());
  expectation.bounds = {.absolute = absolute, .judges_roundings = false, .tolerance = tolerance};
}

}  // namespace

Settings reference_settings(const Job& job) {
  Settings settings = job.shape;
  settings.insert(job.params.begin(), job.params.end());
  return settings;
}

reference::Formats formats_of(const CompiledJob& compiled) {
  const Program& program = compiled.program;
  const bool may_round =
      std::ranges::any_of(program.tensors, is_half_float) ||
      (!asks_for_highest_precision(compiled.job) && std::ranges::any_of(program.stages, has_narrow_arithmetic));
  reference::Formats formats{.products = may_round ? DType::bf16 : DType::f32};
  for (const HbmTensor& tensor : program.tensors) {
    if (tensor.is_output()) formats.outputs[tensor.name] = tensor.type.dtype;
  }
  return formats;
}

Expectations expectations_of(const CompiledJob& compiled, const reference::Inputs& inputs,
                             const reference::Options& options) {
  const Job& job = compiled.job;
  reference::Outputs computed;
  if (!job.reference.empty()) computed = within(job.name, [&] { return reference_outputs(compiled, inputs, options); });

  Expectations all;
  for (const HbmTensor& tensor : compiled.program.tensors) {
    if (const auto file = job.expected.find(tensor.name); file != job.expected.end()) {
      all[tensor.name] = within(fmt::format("{}: expected.{}", job.name, tensor.name),
                                [&] { return file_expectation(compiled, tensor, file->second, options.formats); });
    } else if (tensor.is_output() && computed.contains(tensor.name)) {
      all[tensor.name] = {std::move(computed.at(tensor.name)), rounding_bounds(tensor.type.dtype)};
    }
  }

  // Against all zeros nothing is relative. The largest output then gives the scale, or else the error stands as it is.
  double largest = 0;
  for (const auto& [name, one] : all) largest = std::max(largest, squared_norm(one.expected.values));
  for (auto& [name, one] : all) {
    if (job.tolerance) impose_tolerance(one, *job.tolerance);
    if (largest > 0) one.bounds.norm_if_zero = std::sqrt(largest);
  }
  return all;
}

}  // namespace tpusim::driver
