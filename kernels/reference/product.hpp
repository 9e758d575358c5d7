// A matrix that many others are multiplied by.
//
// Eigen's product would rearrange it on every call, and attention multiplies many bands by the same keys and values.
// Here each element is also summed in one order, whatever the shapes and addresses.
#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {

// A matrix cut into narrow panels of columns, which lie one after the other.
template <typename Number>
struct Panels {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<Number, boost::noinit_adaptor<boost::alignment::aligned_allocator<Number, 64>>> values;
};

class Multiplier {
 public:
  explicit Multiplier(View right);
  static Multiplier transposing(View right);

  // `left` times as many rows as it has columns, from `first_row` on.
  [[nodiscard]] Matrix by_rows(View left, int64_t first_row = 0) const;
  // `left` times `count` columns, from `first_column` on.
  [[nodiscard]] Matrix by_columns(View left, int64_t first_column, int64_t count) const;

 private:
  Multiplier() = default;

  Panels<double> panels_;
};

// Multiplies as rough_product() does. The matrix must outlive it.
class RoughMultiplier {
 public:
  explicit RoughMultiplier(View right);

  [[nodiscard]] Matrix by_rows(View left, int64_t first_row = 0) const;

 private:
  View right_;
  std::optional<Panels<float>> panels_;  // unless f32 lacks the range
};

}  // namespace tpusim::reference
