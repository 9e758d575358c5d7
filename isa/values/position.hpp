// From an element's number in row-major order to its index along each axis.
#pragma once

#include "isa/type.hpp"

namespace tpusim {

inline Shape unravel(int64_t flat, const Shape& shape) {
  Shape index = shape;
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) index[axis] = flat % shape[axis];
  return index;
}

}  // namespace tpusim
