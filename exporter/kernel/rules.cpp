#include "exporter/kernel/rules.hpp"

#include <fmt/core.h>

#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

// For str.format(), to which JAX gives messages.
std::string with_braces_doubled(std::string_view text) {
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return doubled;
}

// One call prints any number of integers, or one array at the end of its text.
void translate_print(Writer& writer, const Instruction& instruction) {
  std::string_view text = std::get<std::string>(instruction.operands.front());
  std::string format;
  std::vector<std::string> arguments;
  const auto flush = [&] {
    arguments.insert(arguments.begin(), string_literal(trimmed(std::exchange(format, ""))));
    writer.act(fmt::format("pl.debug_print({})", join(std::exchange(arguments, {}))));
  };
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    const Value own = writer.value(instruction.operands[i]);
    Value shown = typed(writer, cast(writer, own, is_float(own.type.dtype) ? DType::f32 : DType::i32));
    // JAX 0.10 prints a float only in an array.
    if (shown.type == Type{DType::f32, {}}) shown = broadcast_to(writer, shown, {1, 1});
    const bool is_array = shown.type.rank() > 0;
    if (is_array && !arguments.empty()) flush();
    const size_t place = text.find("{}");
    format += with_braces_doubled(text.substr(0, place)) + "{}";
    text.remove_prefix(place + 2);
    arguments.push_back(text_of(shown));
    if (is_array) flush();
  }
  format += with_braces_doubled(text);
  if (!format.empty() || instruction.operands.size() == 1) flush();
}

std::optional<Value> translate_remark(Writer& writer, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode == Opcode::print) {
    translate_print(writer, instruction);
  } else if (instruction.opcode == Opcode::assert_set) {
    const Value holds = typed(writer, cast(writer, writer.value(operands[0]), DType::boolean));
    writer.act(fmt::format("pl.debug_check({}, {})", text_of(holds),
                           string_literal(with_braces_doubled(std::get<std::string>(operands[1])))));
  } else if (const Value promised = writer.value(operands[0]); promised.variable) {
    const std::string start = text_of(cast(writer, promised, DType::i32));
    return writer.let({DType::i32, {}}, fmt::format("pl.multiple_of({}, {})", start, std::get<int64_t>(operands[1])));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> translate(Writer& writer, const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::s_chip) return writer.own_chip();
  if (opcode == Opcode::s_load || opcode == Opcode::load) return translate_load(writer, instruction);
  if (opcode == Opcode::s_store || info(opcode).cost == Cost::store) {
    translate_store(writer, instruction);
    return std::nullopt;
  }
  if (info(opcode).cost == Cost::free) return translate_remark(writer, instruction);
  if (info(opcode).unit == Unit::dma) return translate_transfer(writer, instruction);
  if (info(opcode).unit == Unit::scalar || is_elementwise(opcode) || opcode == Opcode::select)
    return translate_arithmetic(writer, instruction);
  return translate_tiles(writer, instruction);
}

}  // namespace tpusim::exporter
