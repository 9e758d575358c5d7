// The inputs of a run, while a reference changes them from plain random numbers into ones that expose a bug.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "kernels/reference/arguments.hpp"

namespace tpusim::reference {

enum class Freedom : uint8_t {
  none,     // the job supplies it, or it is a constant or a table
  bounded,  // the kernel draws it from a range of its own choosing, which may be all that it can take
  full,
};

// `inputs` must be those of the arguments, and both must outlive it.
class Probe {
 public:
  Probe(const Arguments& arguments, Tensors& inputs, std::map<std::string, Freedom, std::less<>> freedoms,
        uint64_t seed)
      : arguments_(arguments), inputs_(inputs), freedoms_(std::move(freedoms)), seed_(seed) {}

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] bool has_changed_inputs() const { return has_changed_inputs_; }
  // False for an input that is absent.
  [[nodiscard]] bool may_change(std::string_view name) const;
  // The length of the rows of an input that may be changed.
  [[nodiscard]] int64_t columns_of(std::string_view name) const;
  // For an input whose range a kernel states only to suit the reference, such as a square that must be positive.
  void ignore_bounds_of(std::string_view name);

  // Passes each row of an input, along its last axis, to `change`, and stores it again. If the input may not be
  // changed, this does nothing. Several threads may call `change` at once.
  using Change = std::function<void(int64_t index, std::span<double> row)>;
  void change_rows(std::string_view name, const Change& change);
  // The same, for a change that keeps a state, or reads other rows of its input.
  void change_rows_in_order(std::string_view name, const Change& change);
  // A value that is too large for the input's type becomes its largest.
  void store_row(std::string_view name, int64_t index, std::span<const double> row);

  // A number from 0 to bound - 1 that depends only on the job's seed and on `key`.
  [[nodiscard]] int64_t pick(int64_t bound, int64_t key) const;

 private:
  void change_stretch(std::string_view name, int64_t first, int64_t count, const Change& change);

  const Arguments& arguments_;
  Tensors& inputs_;
  std::map<std::string, Freedom, std::less<>> freedoms_;
  uint64_t seed_;
  std::atomic<bool> has_changed_inputs_ = false;
};

}  // namespace tpusim::reference
