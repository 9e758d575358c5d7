#include <algorithm>
#include <span>

#include "isa/listing.hpp"
#include "isa/opcode_table.hpp"
#include "isa/validate/rules.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace {

class TypeRules {
 public:
  TypeRules(const Stage& stage, const Instruction& instruction, const Type* stated)
      : stage_(stage),
        row_(info(instruction.opcode)),
        sources_(std::span(instruction.operands).subspan(1)),
        stated_(stated) {}

  [[nodiscard]] Type result() const {
    using Rule = Type (TypeRules::*)() const;
    constexpr auto has_own_rule = [](Opcode opcode) {
      return info(opcode).operands[0] == 'T' && !is_elementwise(opcode);
    };
    // clang-format off
    static constexpr OpcodeTable<Rule> rules{has_own_rule, {
        {Opcode::load,           &TypeRules::load},
        {Opcode::broadcast,      &TypeRules::broadcast},
        {Opcode::reshape,        &TypeRules::reshape},
        {Opcode::slice,          &TypeRules::slice},
        {Opcode::concatenate,    &TypeRules::concatenate},
        {Opcode::bitcast,        &TypeRules::bitcast},
        {Opcode::iota,           &TypeRules::iota},
        {Opcode::convert,        &TypeRules::convert},
        {Opcode::convert_random, &TypeRules::convert_random},
        {Opcode::select,         &TypeRules::select},
        {Opcode::pack,           &TypeRules::pack},
        {Opcode::unpack,         &TypeRules::unpack},
        {Opcode::random,         &TypeRules::random},
        {Opcode::reduce_sum,     &TypeRules::reduce},
        {Opcode::reduce_max,     &TypeRules::reduce},
        {Opcode::reduce_min,     &TypeRules::reduce},
        {Opcode::argmax,         &TypeRules::reduce_to_index},
        {Opcode::argmin,         &TypeRules::reduce_to_index},
        {Opcode::transpose,      &TypeRules::transpose},
        {Opcode::roll,           &TypeRules::roll},
        {Opcode::roll_strided,   &TypeRules::roll_strided},
        {Opcode::gather,         &TypeRules::gather},
        {Opcode::matmul,         &TypeRules::product},
        {Opcode::matmul_nt,      &TypeRules::product},
    }};
    // clang-format on
    return is_elementwise(row_.opcode) ? elementwise() : (this->*rules[row_.opcode])();
  }

 private:
  [[nodiscard]] const Type& tile(size_t source) const { return stage_.type_of(sources_[source]); }
  [[nodiscard]] int64_t integer(size_t source) const { return std::get<int64_t>(sources_[source]); }

  [[nodiscard]] const Type& stated() const {
    if (stated_ == nullptr) refuse("this {0} needs its result's type, as in `x: f32[8, 128] = {0} ...`", row_.mnemonic);
    return *stated_;
  }

  [[nodiscard]] static Type with_axis(const Type& type, int64_t axis) {
    if (axis < 0 || axis >= type.rank()) refuse("{} has no axis {}; axes count from 0", to_string(type), axis);
    return type;
  }

  void expect_integers(size_t count, std::string_view what) const {
    if (sources_.size() != count + 1) {
      refuse("{} of {} takes {} integers, {}", row_.mnemonic, to_string(tile(0)), count, what);
    }
  }

  // The element type of the first tile among `values`, in the shape that every source broadcasts to.
  [[nodiscard]] Type common_type(std::span<const Operand> values) const {
    const auto is_tile = [](const Operand& value) { return std::holds_alternative<TileRegister>(value); };
    const auto first = std::ranges::find_if(values, is_tile);
    if (first == values.end() && is_comparison(row_.opcode)) refuse("{} needs a tile to compare", row_.mnemonic);
    Type type{first == values.end() ? stated().dtype : stage_.type_of(*first).dtype, {}};
    if (stated_ != nullptr) {
      type.shape = stated_->shape;
    } else {
      for (const Operand& source : sources_) {
        if (is_tile(source))
          type.shape = broadcast_shapes(type.shape, stage_.type_of(source).shape).value_or(type.shape);
      }
    }
    for (const Operand& value : values) check_broadcasts_to(stage_, value, type);
    return type;
  }

  [[nodiscard]] Type elementwise() const {
    const Type type = row_.operands == "Tt" ? tile(0) : common_type(sources_);
    if (!has(row_.opcode, is_float(type.dtype) ? Traits::on_floats : Traits::on_integers)) {
      refuse("{} does not take {}; convert it first", row_.mnemonic, name(type.dtype));
    }
    return is_comparison(row_.opcode) ? Type{DType::boolean, type.shape} : type;
  }

  [[nodiscard]] Type load() const { return std::get<View>(sources_[0]).type(); }
  [[nodiscard]] Type broadcast() const { return common_type(sources_); }
  [[nodiscard]] Type iota() const { return with_axis(stated(), integer(0)); }
  [[nodiscard]] Type roll() const { return with_axis(tile(0), integer(1)); }
  [[nodiscard]] Type convert() const { return {stated().dtype, tile(0).shape}; }

  [[nodiscard]] Type select() const {
    Type type = common_type(sources_.subspan(1));
    check_broadcasts_to(stage_, sources_[0], {DType::boolean, type.shape});
    return type;
  }

  [[nodiscard]] Type reshape() const {
    if (element_count(stated().shape) != element_count(tile(0).shape)) {
      refuse("{} and {} differ in their number of elements", to_string(tile(0)), to_string(stated()));
    }
    return {tile(0).dtype, stated().shape};
  }

  [[nodiscard]] Type slice() const {
    const Shape& whole = tile(0).shape;
    const Shape& part = stated().shape;
    expect_integers(2 * whole.size(), "a start and a step for each axis");
    if (part.size() != whole.size()) refuse("a slice of {} keeps its {} axes", to_string(tile(0)), whole.size());
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const int64_t start = integer(1 + 2 * axis);
      const int64_t step = integer(2 + 2 * axis);
      if (start < 0 || step < 1 || start + (part[axis] - 1) * step >= whole[axis]) {
        refuse("axis {} of {} has no {} elements from {}, {} apart", axis, to_string(tile(0)), part[axis], start, step);
      }
    }
    return {tile(0).dtype, part};
  }

  [[nodiscard]] Type concatenate() const {
    if (sources_.size() < 2) refuse("concat needs a tile after its axis");
    const int64_t axis = integer(0);
    Type joined = with_axis(tile(1), axis);
    for (size_t source = 2; source < sources_.size(); ++source) {
      Type expected = joined;
      expected.shape[axis] = with_axis(tile(source), axis).shape[axis];
      if (tile(source) != expected) {
        refuse("{} and {} may differ only along axis {}", to_string(tile(1)), to_string(tile(source)), axis);
      }
      joined.shape[axis] += expected.shape[axis];
    }
    return joined;
  }

  [[nodiscard]] Type bitcast() const {
    Type type{stated().dtype, tile(0).shape};
    const int from = bit_size(tile(0).dtype);
    const int to = bit_size(type.dtype);
    if (from == to) return type;
    if (type.rank() < 2 || type.shape.end()[-2] * from % to != 0) {
      refuse("the rows of {} do not make whole rows of {}", to_string(tile(0)), name(type.dtype));
    }
    type.shape.end()[-2] = type.shape.end()[-2] * from / to;
    return type;
  }

  [[nodiscard]] Type transpose() const {
    expect_integers(tile(0).shape.size(), "each axis once");
    Type type{tile(0).dtype, {}};
    for (size_t source = 1; source < sources_.size(); ++source) {
      type.shape.push_back(with_axis(tile(0), integer(source)).shape[integer(source)]);
      if (std::ranges::count(sources_, sources_[source]) > 1) refuse("transpose lists axis {} twice", integer(source));
    }
    return type;
  }

  [[nodiscard]] Type reduce() const {
    Type type = with_axis(tile(0), integer(1));
    type.shape[integer(1)] = 1;
    return type;
  }

  [[nodiscard]] Type reduce_to_index() const { return {DType::i32, reduce().shape}; }
  [[nodiscard]] Type roll_strided() const { return with_axis(roll(), integer(4)); }
  [[nodiscard]] Type random() const { return {DType::i32, stated().shape}; }

  [[nodiscard]] Type gather() const {
    Type type = with_axis(tile(0), integer(1));
    type.shape[integer(1)] = with_axis(tile(2), integer(1)).shape[integer(1)];
    if (!is_integer(tile(2).dtype) || tile(2).shape != type.shape) {
      refuse("the indices into {} must be integers of the shape {}, not {}", to_string(tile(0)), to_string(type.shape),
             to_string(tile(2)));
    }
    return type;
  }

  [[nodiscard]] Type convert_random() const {
    Type type = convert();
    const bool has_words =
        is_integer(tile(1).dtype) && bit_size(tile(1).dtype) == word_bits && tile(1).shape == type.shape;
    if (tile(0).dtype != DType::f32 || !has_words || bit_size(type.dtype) == word_bits) {
      refuse("convert.rand takes an f32 tile and 32-bit integers of its shape, and makes a narrower type");
    }
    return type;
  }

  // Whether an element of this type may be cut into that many parts.
  [[nodiscard]] static bool has_parts(DType dtype, int64_t count) {
    return dtype == DType::f32 ? count == 2 : is_integer(dtype) && count >= 2 && bit_size(dtype) % count == 0;
  }

  [[nodiscard]] Type pack() const {
    if (sources_.empty() || !has_parts(tile(0).dtype, std::ssize(sources_))) {
      refuse("pack takes two tiles of f32, or as many of integers as share out their bits evenly");
    }
    for (size_t source = 1; source < sources_.size(); ++source) {
      if (tile(source) != tile(0)) refuse("pack cannot join {} and {}", to_string(tile(0)), to_string(tile(source)));
    }
    return {integer_type(bit_size(tile(0).dtype)), tile(0).shape};
  }

  [[nodiscard]] Type unpack() const {
    Type type = convert();
    const int bits = bit_size(tile(0).dtype);
    const int64_t parts = integer(1) > 0 && bits % integer(1) == 0 ? bits / integer(1) : 0;
    if (!is_integer(tile(0).dtype) || bit_size(type.dtype) != bits || !has_parts(type.dtype, parts) || integer(2) < 0 ||
        integer(2) >= parts) {
      refuse("{} has no part {} of {} bits that widens to {}", to_string(tile(0)), integer(2), integer(1),
             name(type.dtype));
    }
    return type;
  }

  [[nodiscard]] Type product() const {
    const Type& a = tile(0);
    const Type& b = tile(1);
    const auto cannot = [&](std::string_view reason) {
      refuse("{} cannot multiply {} by {}: {}", row_.mnemonic, to_string(a), to_string(b), reason);
    };
    const size_t depth_axis = row_.opcode == Opcode::matmul_nt ? 1 : 0;
    if (a.rank() != 2 || b.rank() != 2 || a.shape[1] != b.shape[depth_axis]) {
      cannot(depth_axis == 0 ? "it takes [m, k] and [k, n]" : "it takes [m, k] and [n, k]");
    }
    const auto is_factor = [](DType dtype) { return is_float(dtype) || (is_integer(dtype) && bit_size(dtype) <= 8); };
    if (!is_factor(a.dtype) || !is_factor(b.dtype)) cannot("it takes floats, and integers of up to 8 bits");
    if (integer(2) != 1 && integer(2) != 3 && integer(2) != 6)
      refuse("a product takes 1, 3 or 6 passes, not {}", integer(2));
    const bool on_floats = is_float(a.dtype) || is_float(b.dtype);
    return {on_floats ? DType::f32 : DType::i32, {a.shape[0], b.shape[1 - depth_axis]}};
  }

  const Stage& stage_;
  const OpcodeInfo& row_;
  std::span<const Operand> sources_;
  const Type* stated_;
};

}  // namespace

Type result_type(const Stage& stage, const Instruction& instruction, const Type* stated) {
  return TypeRules(stage, instruction, stated).result();
}

void check_broadcasts_to(const Stage& stage, const Operand& value, const Type& type) {
  if (std::holds_alternative<TileRegister>(value)) {
    const Type& own = stage.type_of(value);
    if (own.dtype != type.dtype)
      refuse("{} stands where {} is needed; convert it first", to_string(own), name(type.dtype));
    if (broadcast_shapes(own.shape, type.shape) != type.shape) {
      refuse("{} does not broadcast to {}", to_string(own), to_string(type.shape));
    }
  }
  if (is_float(type.dtype)) return;
  if (const auto* real = std::get_if<double>(&value)) {
    refuse("{} stands where {} is needed; write an integer", spell_float(*real), name(type.dtype));
  }
  check_fits_a_word(value);
}

}  // namespace tpusim
