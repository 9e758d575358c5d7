// The rows of the instruction table, as C++.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tpusim {

enum class Unit : uint8_t { scalar, dma, vmem, vpu, eup, xlu, mxu };
constexpr std::array<std::string_view, 7> unit_names{"scalar", "dma", "vmem", "vpu", "eup", "xlu", "mxu"};

// Which of its unit's timing rules an instruction follows.
enum class Cost : uint8_t {
  free,
  scalar,
  scalar_load,
  branch,
  step,
  dma_start,
  dma_wait,
  load,
  store,
  layout,
  convert,
  elementwise,
  transcendental,
  reduce,
  transpose,
  roll,
  product,
};

enum class Opcode : uint8_t {
#define INSTRUCTION(name, ...) name,
#include "isa/instructions.def"
#undef INSTRUCTION
};

struct OpcodeInfo {
  Opcode opcode;
  std::string_view mnemonic;
  std::string_view operands;
  Unit unit;
  Cost cost;
  int slots;
  std::string_view summary;
};

inline constexpr std::array instruction_table{
#define INSTRUCTION(name, mnemonic, operands, unit, cost, slots, summary) \
  OpcodeInfo{Opcode::name, mnemonic, operands, Unit::unit, Cost::cost, slots, summary},
#include "isa/instructions.def"
#undef INSTRUCTION
};

constexpr const OpcodeInfo& info(Opcode opcode) { return instruction_table[static_cast<size_t>(opcode)]; }

constexpr bool is_tile_instruction(Opcode opcode) { return info(opcode).unit > Unit::dma; }
constexpr bool has_result(Opcode opcode) { return info(opcode).operands[0] == 'S' || info(opcode).operands[0] == 'T'; }

constexpr bool is_comparison(Opcode opcode) {
  return opcode == Opcode::equal || opcode == Opcode::not_equal || opcode == Opcode::less ||
         opcode == Opcode::less_equal;
}

// The table's letter for the operand at `position`.
constexpr char operand_letter(Opcode opcode, size_t position) {
  const std::string_view letters = info(opcode).operands;
  return letters.back() == '*' && position >= letters.size() - 1 ? letters[letters.size() - 2] : letters[position];
}

}  // namespace tpusim
