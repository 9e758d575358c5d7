#include "assembler/code_parser.hpp"

#include <algorithm>

#include "isa/listing.hpp"
#include "isa/validate/validate.hpp"
#include "support/lookup.hpp"

namespace tpusim::assembler {

std::optional<Opcode> find_opcode(std::string_view mnemonic) {
  for (const OpcodeInfo& row : instruction_table) {
    if (row.mnemonic == mnemonic) return row.opcode;
  }
  return std::nullopt;
}

std::vector<std::string> mnemonics() {
  std::vector<std::string> all(instruction_table.size());
  std::ranges::transform(instruction_table, all.begin(), &OpcodeInfo::mnemonic);
  return all;
}

void CodeParser::label() {
  const Place start = in_.place();
  symbols_.define_label(in_.name("a label"), start);
  in_.expect(":");
}

void CodeParser::instruction(SourceLine source) {
  const Result target = result();
  const Place start = in_.place();
  const std::string_view mnemonic = in_.word();
  if (mnemonic.empty()) in_.fail_expecting("an instruction, such as `smov 0` or `add a, b`");
  const std::optional<Opcode> opcode = find_opcode(mnemonic);
  if (!opcode) in_.fail(start, fmt::format("unknown instruction '{}'; {}", mnemonic, suggest(mnemonic, mnemonics())));
  if (has_result(*opcode) && target.name.empty())
    in_.fail(start, fmt::format("{0} has a result; write `x = {0} ...`", mnemonic));
  if (!has_result(*opcode) && !target.name.empty())
    in_.fail(target.place, fmt::format("{} has no result; remove `{} =`", mnemonic, target.name));

  Instruction parsed{.opcode = *opcode, .source = source};
  if (has_result(*opcode)) parsed.operands.emplace_back();
  const std::string_view letters = info(*opcode).operands;
  for (bool is_first = true; !in_.at_line_end(); is_first = false) {
    if (in_.accept_word("if")) {
      parsed.guard = scalar();
      break;
    }
    if (!is_first) in_.expect(",");
    const size_t position = parsed.operands.size();
    if (position == letters.size() && !letters.ends_with('*'))
      in_.fail(in_.place(), fmt::format("{} takes no more operands", mnemonic));
    parsed.operands.push_back(operand(operand_letter(*opcode, position)));
  }
  if (has_result(*opcode)) assign(target, start, parsed);
  in_.check_at(start, [&] {
    check_instruction(program_, stage_, parsed);
    check_limit(stage_.code.size() + 1, limits::instructions, "instructions");
  });
  stage_.code.push_back(std::move(parsed));
  places_.push_back(start);
}

void CodeParser::tile_declaration() {
  const Place start = in_.place();
  const std::string_view name = in_.word();
  if (name.empty()) in_.fail_expecting("a tile register");
  in_.expect(":");
  symbols_.tile_result(name, tile_type(), start);
}

void CodeParser::finish() {
  symbols_.finish_labels();
  if (const std::optional<UnsetRead> read = find_unset_read(stage_)) {
    in_.fail(places_[read->position],
             fmt::format("{} may be read here before it is set; set it above the branch or loop",
                         symbols_.name_of(read->tile)));
  }
}

CodeParser::Result CodeParser::result() {
  Result target{.place = in_.place(), .name = in_.word()};
  if (in_.accept(":")) {
    target.type = tile_type();
    in_.expect("=");
  } else if (!in_.accept("=")) {
    in_.go_back(target.place);
    target.name = {};
  }
  return target;
}

Type CodeParser::tile_type() {
  const Place start = in_.place();
  Type type = in_.type();
  in_.check_at(start, [&] { check_tile_type(type); });
  return type;
}

void CodeParser::assign(const Result& result, Place mnemonic, Instruction& instruction) {
  Operand& target = instruction.operands.front();
  if (!is_tile_instruction(instruction.opcode)) {
    if (result.type) in_.fail(result.place, fmt::format("a scalar has no type; write `{} = ...`", result.name));
    target = symbols_.scalar_result(result.name, result.place);
    return;
  }
  const Type* held = result.type ? &*result.type : symbols_.type_of_tile(result.name);
  const Type type = held != nullptr
                        ? *held
                        : in_.check_at(mnemonic, [&] { return infer_result_type(program_, stage_, instruction); });
  target = symbols_.tile_result(result.name, type, result.place);
}

Operand CodeParser::operand(char letter) {
  const Place start = in_.place();
  if (letter == 'l') return symbols_.label(in_.name("a label"), start);
  if (letter == 'm') return view();
  if (letter == 'x') return in_.text();
  if (in_.at_number()) return std::visit([](auto number) { return Operand(number); }, in_.number());
  const std::string_view name = in_.word();
  if (name.empty()) in_.fail_expecting("a register or a number");
  return symbols_.read(name, start);
}

ScalarRegister CodeParser::scalar() {
  const Place start = in_.place();
  const Operand read = operand('s');
  if (!std::holds_alternative<ScalarRegister>(read)) in_.fail(start, "expected a scalar register");
  return std::get<ScalarRegister>(read);
}

View CodeParser::view() {
  View part = named_memory();
  if (in_.accept("<")) {
    part = whole_view(part.space, part.index, in_.type());
    if (in_.accept_word("packed")) part.packed_columns = in_.integer(1, max_dimension);
    in_.expect(">");
  }
  if (!in_.accept("[")) return part;
  for (size_t axis = 0; !in_.accept("]"); ++axis) {
    if (axis > 0 && !in_.accept(",")) in_.fail_expecting("',' or ']'");
    if (axis == part.ranges.size())
      in_.fail(in_.place(), fmt::format("{} has no more axes to index", to_string(part.whole)));
    part.ranges[axis] = range(part.whole.shape[axis]);
  }
  return part;
}

View CodeParser::named_memory() {
  const Place start = in_.place();
  const std::string name = in_.name("a tensor or buffer");
  const size_t dot = name.find('.');
  const auto space =
      dot == std::string::npos ? std::nullopt : keyword_value<Space>(space_prefixes, name.substr(0, dot));
  if (!space) return memory(space, name, start);
  return memory(space, dot + 1 == name.size() ? in_.text() : name.substr(dot + 1), start);
}

View CodeParser::memory(std::optional<Space> space, const std::string& name, Place place) const {
  std::vector<View> found;
  if (const auto index = index_named(program_.tensors, name))
    found.push_back(whole_view(Space::hbm, *index, program_.tensors[*index].shard()));
  if (const auto index = index_named(stage_.buffers, name)) {
    found.push_back(whole_view(stage_.buffers[*index].space, *index, stage_.buffers[*index].type));
  }
  if (found.empty()) {
    std::vector<std::string> known = names_in(program_.tensors);
    std::ranges::transform(stage_.buffers, std::back_inserter(known), &Buffer::name);
    in_.fail(place, fmt::format("no tensor or buffer above is named {}; {}", spell_name(name), suggest(name, known)));
  }
  const auto text = [&](const View& whole) { return to_text(program_, stage_, whole); };
  if (!space && found.size() > 1)
    in_.fail(place, fmt::format("{} is ambiguous; write {} or {}", spell_name(name), text(found[0]), text(found[1])));
  const auto chosen = std::ranges::find(found, space.value_or(found[0].space), &View::space);
  if (chosen == found.end())
    in_.fail(place, fmt::format("{} is not in that memory; write {}", spell_name(name), text(found.back())));
  return *chosen;
}

// One of: index, start:stop:step, start:+size:step. A start or index is an integer, or a register plus one.
Range CodeParser::range(int64_t extent) {
  const Place start = in_.place();
  Range parsed;
  if (starts_word(in_.peek())) parsed.base = scalar();
  if (parsed.base ? in_.peek() == '+' || in_.peek() == '-' : in_.peek() != ':') parsed.offset = in_.integer();
  parsed.squeezed = !in_.accept(":");
  if (parsed.squeezed) return parsed;

  std::optional<int64_t> stop;
  if (in_.accept("+")) {
    range_size(parsed);
  } else if (parsed.base || starts_word(in_.peek())) {
    in_.fail(start, "a range with a register needs its size after a plus, as in i:+8");
  } else {
    stop = in_.at_number() ? in_.integer() : extent;
  }
  if (in_.accept(":")) parsed.step = in_.integer(1, max_dimension);
  if (stop) parsed.size = cdiv(*stop - parsed.offset, parsed.step);
  if (parsed.size < 1) in_.fail(start, "this range is empty; its stop must be past its start");
  return parsed;
}

void CodeParser::range_size(Range& range) {
  if (starts_word(in_.peek())) {
    range.count = scalar();
    if (!in_.accept("<=")) in_.fail_expecting("the largest size, as in 0:+n<=128");
  }
  range.size = in_.integer(1, max_dimension);
}

}  // namespace tpusim::assembler
