// The rows of the instruction table, as C++.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tpusim {

enum class Unit : uint8_t { scalar, dma, vmem, vpu, eup, xlu, mxu };

struct UnitInfo {
  std::string_view name;  // in reports and traces
  std::string_view title;
  bool works_on_tiles;
};

// In the order of Unit.
inline constexpr auto unit_table = std::to_array<UnitInfo>({
    {"scalar", "Scalar core", false},
    {"dma", "DMA", false},
    {"vmem", "Loads and stores", true},
    {"vpu", "Vector unit", true},
    {"eup", "Transcendental pipe", true},
    {"xlu", "Cross-lane unit", true},
    {"mxu", "Matrix unit", true},
});

constexpr const UnitInfo& info(Unit unit) { return unit_table[static_cast<size_t>(unit)]; }

inline constexpr auto unit_names = [] {
  std::array<std::string_view, unit_table.size()> names;
  for (size_t unit = 0; unit < names.size(); ++unit) names[unit] = unit_table[unit].name;
  return names;
}();

// Which of its unit's timing rules an instruction follows.
enum class Cost : uint8_t {
  free,
  scalar,
  scalar_load,
  tile_read,
  branch,
  step,
  dma_start,
  semaphore,  // acts once the rest of its region has ended
  load,
  store,
  layout,
  convert,
  elementwise,
  transcendental,
  reduce,
  transpose,
  roll,
  gather,
  product,
};

// What the rest of the program may ask about an instruction, as a set of bits.
enum class Traits : uint16_t {
  plain = 0,
  on_floats = 1 << 0,    // it works element by element, and takes floats
  on_integers = 1 << 1,  // it works element by element, and takes integers and masks
  on_numbers = on_floats | on_integers,
  compares = 1 << 2,    // its result is a truth value
  moves_bits = 1 << 3,  // it treats all bits alike, so narrow elements need no unpacking
  divides = 1 << 4,     // a scalar b of zero is a fault
  commutes = 1 << 5,    // its two scalars may be swapped
  keeps_at_0 = 1 << 6,  // its result is a when the scalar b is 0
  keeps_at_1 = 1 << 7,  // its result is a when the scalar b is 1
};

constexpr Traits operator|(Traits a, Traits b) {
  return static_cast<Traits>(static_cast<uint16_t>(a) | static_cast<uint16_t>(b));
}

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
  Traits traits;
  std::string_view summary;
};

inline constexpr auto instruction_table = [] {
  using enum Traits;
  return std::array{
#define INSTRUCTION(name, mnemonic, operands, unit, cost, slots, traits, summary) \
  OpcodeInfo{Opcode::name, mnemonic, operands, Unit::unit, Cost::cost, slots, traits, summary},
#include "isa/instructions.def"
#undef INSTRUCTION
  };
}();

constexpr const OpcodeInfo& info(Opcode opcode) { return instruction_table[static_cast<size_t>(opcode)]; }

// Whether it has any of these traits.
constexpr bool has(Opcode opcode, Traits traits) {
  return (static_cast<uint16_t>(info(opcode).traits) & static_cast<uint16_t>(traits)) != 0;
}

constexpr bool is_tile_instruction(Opcode opcode) { return info(info(opcode).unit).works_on_tiles; }
constexpr bool has_result(Opcode opcode) { return info(opcode).operands[0] == 'S' || info(opcode).operands[0] == 'T'; }

constexpr bool is_elementwise(Opcode opcode) { return has(opcode, Traits::on_numbers); }
constexpr bool is_comparison(Opcode opcode) { return is_tile_instruction(opcode) && has(opcode, Traits::compares); }

// The table's letter for the operand at `position`.
constexpr char operand_letter(Opcode opcode, size_t position) {
  const std::string_view letters = info(opcode).operands;
  return letters.back() == '*' && position >= letters.size() - 1 ? letters[letters.size() - 2] : letters[position];
}

}  // namespace tpusim
