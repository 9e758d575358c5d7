#include "isa/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/lookup.hpp"
#include "support/text.hpp"

namespace tpusim {
namespace {

// The length of the well-formed UTF-8 sequence, of two bytes or more, that begins `text`; else 0.
size_t utf8_length(std::string_view text) {
  constexpr std::array<uint32_t, 5> smallest{0, 0, 0xA0, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char letter : text.substr(1, length - 1)) {
    if ((letter & 0xC0) != 0x80) return 0;
    code = (code << 6) | (letter & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= smallest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

std::string spell(ScalarRegister scalar) { return fmt::format("s{}", scalar.id); }

std::string spell_start(const Range& range) {
  if (!range.base) return std::to_string(range.offset);
  return range.offset == 0 ? spell(*range.base) : fmt::format("{}{:+}", spell(*range.base), range.offset);
}

std::string spell(const Range& range, int64_t extent) {
  if (range == Range{.size = extent}) return ":";
  if (range.squeezed) return spell_start(range);
  const bool is_plain = !range.base && !range.count && range.step == 1;
  if (is_plain) return fmt::format("{}:{}", range.offset, range.offset + range.size);
  const std::string count = range.count ? spell(*range.count) + "<=" : "";
  const std::string step = range.step == 1 ? "" : fmt::format(":{}", range.step);
  return fmt::format("{}:+{}{}{}", spell_start(range), count, range.size, step);
}

struct OperandSpeller {
  const Program& program;
  const Stage& stage;

  std::string operator()(ScalarRegister scalar) const { return spell(scalar); }
  std::string operator()(TileRegister tile) const { return fmt::format("t{}", tile.id); }
  std::string operator()(int64_t integer) const { return std::to_string(integer); }
  std::string operator()(double value) const { return spell_float(value); }
  std::string operator()(const View& view) const { return to_text(program, stage, view); }
  std::string operator()(Label label) const {
    return has_index(stage.labels, label.id) ? spell_name(stage.labels[label.id].name) : fmt::format("L{}", label.id);
  }
  std::string operator()(const std::string& text) const { return spell_text(text); }
};

}  // namespace

std::string spell_float(double value) {
  if (std::isnan(value)) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const bool is_usual = bits == std::bit_cast<uint64_t>(std::numeric_limits<double>::quiet_NaN());
    return is_usual ? "nan" : fmt::format("nan({:#x})", bits);
  }
  const std::string shortest = fmt::format("{}", value);
  return shortest.find_first_of(".ei") == std::string::npos ? shortest + ".0" : shortest;
}

std::string spell_text(std::string_view text) {
  std::string spelled = "\"";
  while (!text.empty()) {
    const char letter = text[0];
    const size_t length = letter >= ' ' && letter <= '~' ? 1 : utf8_length(text);
    if (letter == '"' || letter == '\\') spelled += '\\';
    if (length > 0) {
      spelled += text.substr(0, length);
    } else {
      spelled += letter == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return spelled + '"';
}

std::string spell_name(std::string_view name) {
  const bool is_word = !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word);
  return is_word && name != "if" ? std::string(name) : spell_text(name);
}

std::string to_text(const Program& program, const Stage& stage, const View& view) {
  const auto spell_whole = [&](const auto& declarations) {
    const bool is_declared = has_index(declarations, view.index);
    const std::string name = is_declared ? spell_name(declarations[view.index].name) : std::to_string(view.index);
    const std::string packed = view.packed_columns == 0 ? "" : fmt::format(" packed {}", view.packed_columns);
    const bool is_plain = is_declared && declarations[view.index].type == view.whole && packed.empty();
    return is_plain ? name : fmt::format("{}<{}{}>", name, to_string(view.whole), packed);
  };
  const std::string text =
      fmt::format("{}.{}", space_prefixes.at(static_cast<size_t>(view.space)),
                  view.space == Space::hbm ? spell_whole(program.tensors) : spell_whole(stage.buffers));
  std::vector<std::string> ranges;
  for (size_t axis = 0; axis < view.ranges.size(); ++axis) {
    ranges.push_back(spell(view.ranges[axis], axis < view.whole.shape.size() ? view.whole.shape[axis] : 0));
  }
  while (!ranges.empty() && ranges.back() == ":") ranges.pop_back();
  return ranges.empty() ? text : text + "[" + join(ranges) + "]";
}

std::string to_text(const Program& program, const Stage& stage, const Instruction& instruction) {
  std::vector<std::string> operands;
  operands.reserve(instruction.operands.size());
  for (const Operand& operand : instruction.operands) {
    operands.push_back(std::visit(OperandSpeller{program, stage}, operand));
  }
  std::string text;
  std::span<const std::string> sources = operands;
  if (has_result(instruction.opcode) && !operands.empty()) {
    text = operands.front();
    const auto* tile = std::get_if<TileRegister>(instruction.operands.data());
    if (tile != nullptr && has_index(stage.tile_types, tile->id)) text += ": " + to_string(stage.tile_types[tile->id]);
    text += " = ";
    sources = sources.subspan(1);
  }
  text += info(instruction.opcode).mnemonic;
  if (!sources.empty()) text += " " + join(sources);
  return instruction.guard ? text + " if " + spell(*instruction.guard) : text;
}

}  // namespace tpusim
