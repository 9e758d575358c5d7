#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "exporter/kernel/rules.hpp"
#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

class TileRules {
 public:
  TileRules(Writer& writer, const Instruction& instruction)
      : writer_(writer), operands_(instruction.operands), type_(writer.stage().type_of(operands_[0])) {}

  Value translate(Opcode opcode) {
    switch (opcode) {
      case Opcode::broadcast:
        return broadcast_to(writer_, cast(writer_, writer_.value(operands_[1]), type_.dtype), type_.shape);
      case Opcode::reshape: return reshape();
      case Opcode::convert: return cast(writer_, array(1), type_.dtype);
      case Opcode::bitcast: return bitcast_to(writer_, array(1), type_);
      case Opcode::iota: return positions(type_.shape, integer(1));
      case Opcode::slice: return slice();
      case Opcode::concatenate: return concatenate();
      case Opcode::transpose: return transpose();
      case Opcode::roll:
      case Opcode::roll_strided: return roll();
      case Opcode::gather: return gather();
      case Opcode::reduce_sum: return reduce("sum", array(1));
      case Opcode::reduce_max: return reduce("max", array(1));
      case Opcode::reduce_min: return reduce("min", array(1));
      case Opcode::argmax: return find_best("max");
      case Opcode::argmin: return find_best("min");
      case Opcode::matmul: return product("_dot");
      case Opcode::matmul_nt: return product("_dot_transposed");
      case Opcode::pack: return pack();
      case Opcode::unpack: return unpack();
      case Opcode::random: return random();
      case Opcode::convert_random:
        return writer_.let(type_,
                           fmt::format("pltpu.stochastic_round({}, {}, target_dtype={})", text_of(array(1)),
                                       text_of(cast(writer_, array(2), DType::u32)), dtype_literal(type_.dtype)));
      default: writer_.refuse_here("the instruction `{}` has no form in Pallas", info(opcode).mnemonic);
    }
  }

 private:
  Value array(size_t position) { return typed(writer_, writer_.value(operands_[position])); }
  [[nodiscard]] int64_t integer(size_t position) const { return std::get<int64_t>(operands_[position]); }
  Value with(Opcode opcode, const Value& value, int64_t number) {
    return arithmetic(writer_, opcode, value, cast(writer_, literal(static_cast<double>(number)), value.type.dtype));
  }

  Value positions(const Shape& shape, int64_t axis) {
    const Value made =
        writer_.let({DType::i32, shape}, fmt::format("lax.broadcasted_iota(jnp.int32, {}, {})", tuple_of(shape), axis));
    return writer_.suggest_name(made, "positions");
  }

  // From 0 to size - 1, whatever the sign of `value`.
  Value modulo(const Value& value, int64_t size) {
    const Value whole = cast(writer_, value, DType::i32);
    if (!whole.variable) return literal(static_cast<double>((static_cast<int64_t>(whole.number) % size + size) % size));
    return std::has_single_bit(static_cast<uint64_t>(size)) ? with(Opcode::bit_and, whole, size - 1)
                                                            : with(Opcode::s_modulo, whole, size);
  }

  // The compiler makes x[3] a slice and then a reshape.
  Value reshape() {
    const Value source = writer_.value(operands_[1]);
    const Instruction* slice = writer_.previous();
    const Shape& sizes = source.type.shape;
    const int dropped = source.type.rank() - type_.rank();
    if (slice == nullptr || slice->opcode != Opcode::slice || slice->operands[0] != operands_[1] || dropped < 1 ||
        type_.rank() == 0 || !std::equal(sizes.begin() + dropped, sizes.end(), type_.shape.begin()))
      return reshaped(writer_, source, type_.shape);
    const Value whole = writer_.value(slice->operands[1]);
    if (!std::equal(sizes.begin() + dropped, sizes.end(), whole.type.shape.begin() + dropped))
      return reshaped(writer_, source, type_.shape);
    Shape index;
    for (size_t axis = 0; axis < static_cast<size_t>(dropped); ++axis)
      index.push_back(std::get<int64_t>(slice->operands[2 + 2 * axis]));
    return writer_.let(type_, fmt::format("{}[{}]", text_of(whole, Binding::atom), join(index)));
  }

  Value slice() {
    Value part = array(1);
    std::vector<std::string> indices;
    for (int axis = 0; axis < type_.rank(); ++axis) {
      const int64_t start = integer(2 + 2 * static_cast<size_t>(axis));
      const int64_t step = integer(3 + 2 * static_cast<size_t>(axis));
      const int64_t size = type_.shape[axis];
      if (step > 1 && size > 1) {
        writer_.warn_here(
            "Mosaic has no strided slice of a tile, so this one is joined from pieces, and takes another "
            "time; store the tile, and load it with a stride");
        Type thinned = part.type;
        thinned.shape[axis] = size;
        part = writer_.let(thinned, fmt::format("_take({}, range({}, {}, {}), axis={})", text_of(part), start,
                                                start + size * step, step, axis));
      }
      indices.push_back(size == part.type.shape[axis] ? ":" : fmt::format("{}:{}", start, start + size));
    }
    while (!indices.empty() && indices.back() == ":") indices.pop_back();
    return indices.empty() ? part
                           : writer_.let(type_, fmt::format("{}[{}]", text_of(part, Binding::atom), join(indices)));
  }

  Value concatenate() {
    std::vector<std::string> parts;
    // The keys of the author's lists are those of registers, so this one's differs from them.
    const size_t list = ~ir::key_of(std::get<TileRegister>(operands_[0]));
    for (size_t i = 2; i < operands_.size(); ++i) {
      const Value part = array(i);
      writer_.name_as_item(part, "parts", list, static_cast<int>(i) - 2);
      parts.push_back(text_of(part));
    }
    return writer_.let(type_, fmt::format("jnp.concatenate([{}], axis={})", join(parts), integer(1)));
  }

  Value transpose() {
    Shape axes;
    for (size_t i = 2; i < operands_.size(); ++i) axes.push_back(integer(i));
    const std::string source = text_of(array(1), Binding::atom);
    return writer_.let(type_, axes.size() == 2 ? source + ".T" : fmt::format("{}.transpose({})", source, join(axes)));
  }

  Value roll() {
    const int64_t size = type_.shape[integer(2)];
    const std::string stride =
        operands_.size() > 4 ? fmt::format(", stride={}, stride_axis={}", (integer(4) + size) % size, integer(5)) : "";
    return writer_.let(type_, fmt::format("pltpu.roll({}, {}, {}{})", text_of(array(1)),
                                          text_of(modulo(writer_.value(operands_[3]), size)), integer(2), stride));
  }

  Value gather() {
    const Value source = array(1);
    if (integer(2) < type_.rank() - 2)
      writer_.refuse_here("the TPU's compiler gathers only along the last two axes; transpose the tile first");
    const Value indices = modulo(array(3), source.type.shape[integer(2)]);
    return writer_.let(type_, fmt::format(R"(jnp.take_along_axis({}, {}, axis={}, mode="promise_in_bounds"))",
                                          text_of(source), text_of(indices), integer(2)));
  }

  // Mosaic reduces f32, bf16 and i32.
  Value reducible(const Value& source) {
    const DType dtype = source.type.dtype;
    // With the top bit flipped, unsigned words have the order of signed ones.
    if (dtype == DType::u32) return with(Opcode::bit_xor, cast(writer_, source, DType::i32), INT32_MIN);
    return cast(writer_, source, dtype == DType::bf16 ? dtype : (is_float(dtype) ? DType::f32 : DType::i32));
  }

  Value along_axis(std::string_view function, const Value& source, DType dtype) {
    return writer_.let({dtype, type_.shape},
                       fmt::format("jnp.{}({}, axis={}, keepdims=True)", function, text_of(source), integer(2)));
  }

  Value reduce(std::string_view function, const Value& source) {
    const bool is_word_sum = source.type.dtype == DType::u32 && function == "sum";
    const Value wide = is_word_sum ? cast(writer_, source, DType::i32) : reducible(source);
    const Value result = along_axis(function, wide, wide.type.dtype);
    const bool is_flipped = source.type.dtype == DType::u32 && !is_word_sum;
    return cast(writer_, is_flipped ? with(Opcode::bit_xor, result, INT32_MIN) : result, source.type.dtype);
  }

  // Mosaic has argmax for f32 alone, which holds every narrower number.
  Value find_best(const std::string& function) {
    const Value source = array(1);
    if (is_float(source.type.dtype) || bit_size(source.type.dtype) < word_bits)
      return along_axis("arg" + function, cast(writer_, source, DType::f32), DType::i32);
    const Value words = reducible(source);
    const Value is_best = arithmetic(writer_, Opcode::equal, words, along_axis(function, words, DType::i32));
    const Value places = positions(source.type.shape, integer(2));
    const Value candidates = writer_.let(places.type, fmt::format("jnp.where({}, {}, {})", text_of(is_best),
                                                                  text_of(places), source.type.shape[integer(2)]));
    return along_axis("min", candidates, DType::i32);
  }

  Value product(std::string_view function) {
    const auto factor = [&](size_t position) {
      const Value side = array(position);
      if (is_unsigned(side.type.dtype) && bit_size(side.type.dtype) == 8)
        writer_.refuse_here("Pallas has no product of u8; subtract 128 to make it i8, or convert it to bf16");
      return text_of(is_unsigned(side.type.dtype) ? cast(writer_, side, DType::i8) : side);
    };
    const std::string left = factor(1);
    const std::string right = factor(2);
    const char* precision =
        integer(3) == 1 ? "" : (integer(3) == 3 ? R"(, precision="high")" : R"(, precision="highest")");
    const Value made = writer_.let(type_, fmt::format("{}({}, {}{})", function, left, right, precision), Binding::atom,
                                   {.multiplies = true});
    return writer_.suggest_name(made, "product");
  }

  // With shifts, since the interpreter lacks pltpu.pack_elementwise.
  Value pack() {
    const int64_t width = bit_size(type_.dtype) / (std::ssize(operands_) - 1);
    std::optional<Value> words;
    for (size_t i = 1; i < operands_.size(); ++i) {
      const int64_t place = width * static_cast<int64_t>(i - 1);
      const bool is_top = i + 1 == operands_.size();
      Value part = array(i);
      if (is_float(part.type.dtype)) {
        part = bitcast_to(writer_, cast(writer_, cast(writer_, part, DType::bf16), DType::f32), type_);
        if (!is_top) part = with(Opcode::shift_logical, part, width);
      } else {
        part = cast(writer_, part, type_.dtype);
        if (!is_top) part = with(Opcode::bit_and, part, (int64_t{1} << width) - 1);
        if (place > 0) part = with(Opcode::shift_left, part, place);
      }
      words = words ? arithmetic(writer_, Opcode::bit_or, *words, part) : part;
    }
    return *words;
  }

  Value unpack() {
    const int64_t width = integer(2);
    const int64_t bits = bit_size(type_.dtype);
    const int64_t above = bits - width * (integer(3) + 1);
    const Value words = cast(writer_, array(1), is_float(type_.dtype) ? DType::i32 : type_.dtype);
    const Value at_top = above > 0 ? with(Opcode::shift_left, words, above) : words;
    if (!is_float(type_.dtype)) return with(Opcode::shift_right, at_top, bits - width);
    return bitcast_to(writer_, above > 0 ? at_top : with(Opcode::bit_and, words, -(int64_t{1} << width)), type_);
  }

  // The chip's generator takes two seeds.
  Value random() {
    constexpr int64_t mixer = 1'000'003;
    writer_.warn_here("the chip draws other random bits than the simulator does, and Pallas's interpreter gives zeros");
    std::vector<Value> seeds;
    for (size_t i = 1; i < operands_.size(); ++i) {
      const Value seed = cast(writer_, writer_.value(operands_[i]), DType::i32);
      if (seeds.size() < 2) {
        seeds.push_back(seed);
      } else {
        seeds.back() = arithmetic(writer_, Opcode::add, with(Opcode::multiply, seeds.back(), mixer), seed);
      }
    }
    writer_.act(fmt::format("pltpu.prng_seed({}{})", text_of(seeds.front()),
                            seeds.size() > 1 ? ", " + text_of(seeds.back()) : ""));
    return writer_.let(type_, fmt::format("pltpu.prng_random_bits({})", tuple_of(type_.shape)), Binding::atom,
                       {.reads = true});
  }

  Writer& writer_;
  const std::vector<Operand>& operands_;
  const Type& type_;
};

}  // namespace

Value translate_tiles(Writer& writer, const Instruction& instruction) {
  return TileRules(writer, instruction).translate(instruction.opcode);
}

}  // namespace tpusim::exporter
