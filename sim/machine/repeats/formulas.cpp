#include "sim/machine/repeats/formulas.hpp"

#include <algorithm>
#include <utility>

#include "isa/values/scalar.hpp"

namespace tpusim::sim {

Symbol Formulas::add(const Formula& formula) {
  formulas_.push_back(formula);
  return {true, static_cast<int32_t>(formulas_.size() - 1)};
}

inline Symbol Formulas::settled(Symbol symbol) const {
  if (!symbol.is_formula) return symbol;
  const Formula& formula = formulas_[symbol.number];
  return formula.low == formula.high ? Symbol{false, formula.value} : symbol;
}

Symbol Formulas::input(int scalar, int32_t value) { return add({.left = {false, scalar}, .value = value}); }

Symbol Formulas::apply(Opcode opcode, Symbol left, Symbol right, Symbol likely) {
  left = settled(left);
  right = settled(right);
  const int32_t value = compute_scalar(opcode, value_of(left), value_of(right));
  if (!left.is_formula && !right.is_formula) return {false, value};
  if (!left.is_formula && has(opcode, Traits::commutes)) std::swap(left, right);
  if (right == Symbol{false, 0} && has(opcode, Traits::keeps_at_0)) return left;
  if (right == Symbol{false, 1} && has(opcode, Traits::keeps_at_1)) return left;
  if (likely.is_formula) {
    const Formula& other = formulas_[likely.number];
    if (other.opcode == opcode && other.left == left && other.right == right) return likely;
  }
  return add({opcode, left, right, value});
}

void Formulas::bound(Symbol symbol, int64_t low, int64_t high) {
  if (!symbol.is_formula) return;
  Formula& formula = formulas_[symbol.number];
  formula.low = static_cast<int32_t>(std::max<int64_t>(formula.low, low));
  formula.high = static_cast<int32_t>(std::min<int64_t>(formula.high, high));
}

bool Formulas::hold_for(std::span<const int32_t> scalars) {
  for (Formula& formula : formulas_) {
    formula.value = formula.opcode == Opcode::s_move
                        ? scalars[formula.left.number]
                        : compute_scalar(formula.opcode, value_of(formula.left), value_of(formula.right));
    if (formula.value < formula.low || formula.value > formula.high) return false;
  }
  return true;
}

}  // namespace tpusim::sim
