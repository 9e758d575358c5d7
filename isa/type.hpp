// Element types, shapes, and how a shape is laid out in vector registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

enum class DType : uint8_t { boolean, i8, i16, i32, fp8_e4m3, fp8_e5m2, bf16, f32 };
constexpr int dtype_count = 8;

constexpr bool is_float(DType dtype) { return dtype >= DType::fp8_e4m3; }

// A mask takes a whole word in memory, as on hardware.
constexpr int byte_size(DType dtype) {
  switch (dtype) {
    case DType::i8:
    case DType::fp8_e4m3:
    case DType::fp8_e5m2: return 1;
    case DType::i16:
    case DType::bf16: return 2;
    default: return 4;
  }
}

// How many neighbouring rows share one 32-bit word.
constexpr int packing(DType dtype) { return 4 / byte_size(dtype); }

std::string_view name(DType dtype);
// Takes the usual spellings too, in any case: "bfloat16", "float32", "int8", "float8_e4m3fn".
std::optional<DType> parse_dtype(std::string_view text);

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
  [[nodiscard]] int64_t bytes() const { return element_count(shape) * byte_size(dtype); }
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
