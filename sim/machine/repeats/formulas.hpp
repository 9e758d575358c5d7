// Scalars as formulas in the registers that a recording began with, and the bounds within which its path stays the
// same.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "isa/opcode.hpp"

namespace tpusim::sim {

// A constant, or the number of a formula.
struct Symbol {
  bool is_formula = false;
  int32_t number = 0;

  auto operator<=>(const Symbol&) const = default;
};

class Formulas {
 public:
  // The value of a register at the start.
  Symbol input(int scalar, int32_t value);
  // `likely` is a formula that may well be this very one, which is then shared. A divisor must be a constant, not 0.
  Symbol apply(Opcode opcode, Symbol left, Symbol right, Symbol likely);

  // The formula's present value lies within the bounds.
  void bound(Symbol symbol, int64_t low, int64_t high);
  void pin(Symbol symbol) { bound(symbol, value_of(symbol), value_of(symbol)); }

  // Works them out for other registers. Returns whether all are within their bounds.
  bool hold_for(std::span<const int32_t> scalars);
  [[nodiscard]] int32_t value_of(Symbol symbol) const {
    return symbol.is_formula ? formulas_[symbol.number].value : symbol.number;
  }
  [[nodiscard]] size_t bytes() const { return formulas_.size() * sizeof(Formula); }

 private:
  // An input is an `s_move` of the register that `left` numbers.
  struct Formula {
    Opcode opcode = Opcode::s_move;
    Symbol left;
    Symbol right;
    int32_t value = 0;
    int32_t low = INT32_MIN;
    int32_t high = INT32_MAX;
  };

  Symbol add(const Formula& formula);
  // A formula that is pinned is a constant from then on.
  [[nodiscard]] Symbol settled(Symbol symbol) const;

  std::vector<Formula> formulas_;  // each uses only earlier ones
};

}  // namespace tpusim::sim
