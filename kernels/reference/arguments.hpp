// A reference's inputs and settings, checked as they are read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/settings.hpp"
#include "isa/values/tensor.hpp"
#include "kernels/reference/mistakes.hpp"
#include "kernels/reference/rounding.hpp"

namespace tpusim::reference {

// Stands for a dimension of any size in a required shape.
constexpr int64_t any = -1;

struct Options {
  Formats formats;
  // Told the share of the work that is done, now and then and by any thread. It may throw to stop the work.
  std::function<void(double share)> progress;
  const Mistake* mistake = nullptr;
  // If there are any, a costly reference computes only these rows of its output, and those near them.
  std::vector<int64_t> only_rows;
};

// Refers to tensors by name. They must outlive it, but more may be added to the map that holds them.
struct Inputs {
  Inputs(const Tensors& tensors);

  std::map<std::string, const Tensor*, std::less<>> by_name;
};

// The tensors and the options must outlive it.
class Arguments {
 public:
  Arguments(std::string_view reference, Inputs inputs, Settings settings, const Options& options);

  [[nodiscard]] const Tensor& tensor(std::string_view name, const Shape& shape) const;
  // Null if the input is absent.
  [[nodiscard]] const Tensor* optional_tensor(std::string_view name, const Shape& shape) const;

  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  // Refuses one below `lowest`.
  [[nodiscard]] std::optional<int64_t> whole_number(std::string_view name, int64_t lowest) const;
  [[nodiscard]] bool flag(std::string_view name, bool if_absent = false) const;
  // The first choice is the default.
  [[nodiscard]] std::string choice(std::string_view name, const std::vector<std::string>& choices) const;

  // The relative error of one step of the arithmetic for an output, which may be done in that output's type.
  [[nodiscard]] double roundoff_in(std::string_view output) const;
  // The same for the operand of a matrix product. It is 0 if the operand already fits the product's type.
  [[nodiscard]] double product_roundoff(DType operand = DType::f32) const;
  [[nodiscard]] bool is_integer_output(std::string_view output) const;

  [[nodiscard]] bool needs_rows(int64_t first, int64_t count) const;
  void report_progress(double done, double total) const;

  // Refuses the job unless the condition holds. `need` completes "the reference X needs ...".
  void require(bool condition, std::string_view need) const;
  // Returns table[index], or refuses it by name and position.
  [[nodiscard]] int64_t entry(std::string_view name, const std::vector<int32_t>& table, int64_t index, int64_t lowest,
                              int64_t highest) const;

 private:
  // Null if the setting is absent or None.
  [[nodiscard]] const Setting* setting(std::string_view name) const;

  std::string_view reference_;
  Inputs inputs_;
  Settings settings_;
  const Options* options_;
};

}  // namespace tpusim::reference
