// A table with an entry for each instruction of some kind. One with an entry too few or too many does not compile.
#pragma once

#include <array>
#include <initializer_list>
#include <stdexcept>

#include "isa/opcode.hpp"

namespace tpusim {

template <typename Value>
class OpcodeTable {
 public:
  struct Entry {
    Opcode opcode;
    Value value;
  };

  consteval OpcodeTable(bool (*needs_entry)(Opcode), std::initializer_list<Entry> entries) {
    std::array<int, instruction_table.size()> given{};
    for (const Entry& entry : entries) {
      values_[static_cast<size_t>(entry.opcode)] = entry.value;
      ++given[static_cast<size_t>(entry.opcode)];
    }
    for (const OpcodeInfo& row : instruction_table) {
      const int count = given[static_cast<size_t>(row.opcode)];
      if (count == 0 && needs_entry(row.opcode)) throw std::logic_error("this table lacks an instruction");
      if (count > (needs_entry(row.opcode) ? 1 : 0)) throw std::logic_error("this table has an entry too many");
    }
  }

  // An instruction that needs no entry has an empty one.
  constexpr const Value& operator[](Opcode opcode) const { return values_[static_cast<size_t>(opcode)]; }

 private:
  std::array<Value, instruction_table.size()> values_{};
};

}  // namespace tpusim
