// A reference's inputs and settings, checked as they are read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/reference/reference.hpp"

namespace tpusim::reference {

// Stands for a dimension of any size in a required shape.
constexpr int64_t any = -1;

class Arguments {
 public:
  Arguments(std::string_view reference, const Tensors& inputs, const Settings& settings)
      : reference_(reference), inputs_(&inputs), settings_(&settings) {}

  [[nodiscard]] const Tensor& tensor(std::string_view name, const Shape& shape) const;
  // Null if the input is absent.
  [[nodiscard]] const Tensor* optional_tensor(std::string_view name, const Shape& shape) const;

  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  // Refuses one below `lowest`.
  [[nodiscard]] std::optional<int64_t> whole_number(std::string_view name, int64_t lowest) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  // The first choice is the default.
  [[nodiscard]] std::string choice(std::string_view name, const std::vector<std::string>& choices) const;

  // Refuses the job unless the condition holds. `need` completes "the reference X needs ...".
  void require(bool condition, std::string_view need) const;
  // Returns table[index], or refuses it by name and position.
  [[nodiscard]] int64_t entry(std::string_view name, const std::vector<int32_t>& table, int64_t index, int64_t lowest,
                              int64_t highest) const;

 private:
  // Null if the setting is absent or None.
  [[nodiscard]] const Setting* setting(std::string_view name) const;

  std::string_view reference_;
  const Tensors* inputs_;
  const Settings* settings_;
};

}  // namespace tpusim::reference
