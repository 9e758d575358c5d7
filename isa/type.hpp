// Shapes, the types of arrays, and how a shape is laid out in vector registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/dtype.hpp"

namespace tpusim {

using Shape = std::vector<int64_t>;
constexpr int max_rank = 8;
constexpr int64_t max_dimension = INT32_MAX;
constexpr int64_t max_elements = int64_t{1} << 44;

constexpr int64_t cdiv(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return cdiv(value, multiple) * multiple; }

// Refuses a shape with an empty dimension or one past the limits above, so that no size can overflow later.
void check_shape(const Shape& shape);
int64_t element_count(const Shape& shape);
// NumPy's rule. Empty if the shapes do not broadcast.
std::optional<Shape> broadcast_shapes(const Shape& left, const Shape& right);
std::string to_string(const Shape& shape);

struct Type {
  DType dtype = DType::f32;
  Shape shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  // On the chip, without padding.
  [[nodiscard]] int64_t bytes() const { return chip_bytes(dtype, element_count(shape)); }
  [[nodiscard]] int64_t host_bytes() const { return element_count(shape) * byte_size(dtype); }
  bool operator==(const Type&) const = default;
};

// "bf16[512, 128]"
std::string to_string(const Type& type);

// A vector register (vreg) holds 8 x 128 words.
constexpr int64_t sublanes = 8;
constexpr int64_t lanes = 128;
constexpr int64_t vreg_bytes = sublanes * lanes * 4;

// The last two dimensions of a shape as rows and columns, and the product of those before them.
struct Planes {
  int64_t count = 1;
  int64_t rows = 1;
  int64_t columns = 1;
};
Planes planes_of(const Shape& shape);

int64_t vreg_count(const Type& type);
// The VMEM that a buffer takes: whole memory tiles, which are shorter when there are few rows.
int64_t padded_bytes(const Type& type);

}  // namespace tpusim
