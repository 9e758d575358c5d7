#include "kernels/reference/probes/probe.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "isa/values/number_format.hpp"
#include "isa/values/random.hpp"
#include "kernels/reference/matrix.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

// The type's largest value; for a float, only to within a factor of two.
double largest_value(DType dtype) {
  return is_float(dtype) ? std::ldexp(1, std::max(info(dtype).exponent_bias, 2))
                         : static_cast<double>(range_of(dtype).highest);
}

}  // namespace

bool Probe::may_change(std::string_view name) const {
  const auto found = freedoms_.find(name);
  return found != freedoms_.end() && found->second == Freedom::full;
}

int64_t Probe::columns_of(std::string_view name) const {
  return planes_of(inputs_.find(name)->second.type.shape).columns;
}

void Probe::ignore_bounds_of(std::string_view name) {
  const auto found = freedoms_.find(name);
  if (found != freedoms_.end() && found->second == Freedom::bounded) found->second = Freedom::full;
}

void Probe::change_rows(std::string_view name, const Change& change) {
  if (!may_change(name)) return;
  in_stretches(inputs_.find(name)->second.size() / columns_of(name), stretch_length(columns_of(name)),
               [&](int64_t first, int64_t count) { change_stretch(name, first, count, change); });
}

void Probe::change_rows_in_order(std::string_view name, const Change& change) {
  if (may_change(name)) change_stretch(name, 0, inputs_.find(name)->second.size() / columns_of(name), change);
}

void Probe::change_stretch(std::string_view name, int64_t first, int64_t count, const Change& change) {
  const Tensor& tensor = inputs_.find(name)->second;
  std::vector<double> row(columns_of(name));
  for (int64_t index = first; index < first + count; ++index) {
    read(tensor, index * std::ssize(row), row);
    change(index, row);
    store_row(name, index, row);
  }
}

void Probe::store_row(std::string_view name, int64_t index, std::span<const double> row) {
  Tensor& tensor = inputs_.find(name)->second;
  const DType dtype = tensor.type.dtype;
  const double largest = largest_value(dtype);
  std::vector<float> words(row.size());
  std::ranges::transform(row, words.begin(),
                         [&](double value) { return static_cast<float>(std::clamp(value, -largest, largest)); });
  if (!is_float(dtype)) convert_words(DType::f32, words.data(), dtype, words.data(), std::ssize(words));
  encode(dtype, words.data(), &tensor.bytes[index * row.size() * byte_size(dtype)], std::ssize(words));
  // Threads that all wrote the flag for each row would fight over it.
  if (!has_changed_inputs_) has_changed_inputs_ = true;
}

int64_t Probe::pick(int64_t bound, int64_t key) const { return Random(seed_, "probe").below(bound, key); }

}  // namespace tpusim::reference
