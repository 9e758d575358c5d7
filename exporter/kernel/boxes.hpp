// A view of a reshaped or bitcast reference, as a plain part of the reference itself. Pallas has those views too, but
// its interpreter cannot run them, and the TPU's compiler takes only some.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "isa/program.hpp"

namespace tpusim::exporter {

// A Range, whose start may be a sum.
struct Cut {
  std::vector<std::pair<ScalarRegister, int64_t>> terms;  // registers, and what each is multiplied by
  int64_t offset = 0;
  int64_t size = 1;
  int64_t step = 1;
  bool squeezed = false;
  std::optional<ScalarRegister> count;
};
using Box = std::vector<Cut>;

Shape shape_of(const Box& box);
bool only_units_differ(Shape one, Shape other);

// The view's elements, in their order, as a part of an array of `shape`. Empty if they are no such part.
std::optional<Box> box_in(const View& view, const Shape& shape);
// Whether that part also has the view's shape, but for axes of size 1.
bool keeps_shape_in(const View& view, const Shape& shape);

// The same bytes as elements of `dtype`, the type that the view was bitcast from. Empty if it splits one of them.
std::optional<View> before_bitcast(const View& view, DType dtype);

}  // namespace tpusim::exporter
