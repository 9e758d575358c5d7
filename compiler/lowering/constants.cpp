#include "compiler/lowering/constants.hpp"

#include <algorithm>
#include <cmath>

#include "isa/values/scalar.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

// One bit short of the full range, so that negation and division are safe.
int64_t checked(bool overflowed, const int64_t& result) {
  if (overflowed || result == INT64_MIN) refuse("this integer does not fit in 64 bits");
  return result;
}

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  return checked(__builtin_mul_overflow(a, b, &result), result);
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent == 0) return 1;
  const int64_t root = power(base, exponent / 2);
  return product(product(root, root), exponent % 2 == 1 ? base : 1);
}

template <typename Number>
std::optional<Value> compare(std::string_view symbol, Number a, Number b) {
  if (symbol == "<") return a < b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">") return a > b;
  if (symbol == ">=") return a >= b;
  if (symbol == "min") return std::min(a, b);
  if (symbol == "max") return std::max(a, b);
  return std::nullopt;
}

std::optional<Value> fold_floats(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "//") return std::floor(a / b);
  if (symbol == "%") return a - std::floor(a / b) * b;
  if (symbol == "**") return std::pow(a, b);
  return compare(symbol, a, b);
}

std::optional<Value> fold_integers(std::string_view symbol, int64_t a, int64_t b) {
  int64_t result = 0;
  if (symbol == "+") return checked(__builtin_add_overflow(a, b, &result), result);
  if (symbol == "-") return checked(__builtin_sub_overflow(a, b, &result), result);
  if (symbol == "*") return product(a, b);
  if (symbol == "//") return floor_divide(a, b);
  if (symbol == "%") return a % b + (floor_divide(a, b) == a / b ? 0 : b);
  if (symbol == "quot") return a / b;
  if (symbol == "rem") return a % b;
  if (symbol == "&") return checked(false, a & b);
  if (symbol == "|") return a | b;
  if (symbol == "^") return checked(false, a ^ b);
  if (symbol == "shift_logical") {
    return int64_t{compute_scalar(Opcode::s_shift_logical, static_cast<int32_t>(a), static_cast<int32_t>(b))};
  }
  if (b >= 0 && symbol == "**") return power(a, b);
  if (b >= 0 && symbol == "<<") return product(a, power(2, b));
  if (b >= 0 && symbol == ">>") return a >> std::min<int64_t>(b, 63);
  if (std::optional<Value> order = compare(symbol, a, b)) return order;
  return fold_floats(symbol, static_cast<double>(a), static_cast<double>(b));
}

std::optional<Value> fold_numbers(std::string_view symbol, const Value& left, const Value& right) {
  const bool divides = symbol == "/" || symbol == "//" || symbol == "%" || symbol == "quot" || symbol == "rem";
  if (divides && right.number("") == 0) refuse("this divides by zero");
  if (left.is<double>() || right.is<double>()) return fold_floats(symbol, left.number(""), right.number(""));
  std::optional<Value> result = fold_integers(symbol, left.integer(""), right.integer(""));
  const bool is_logic = left.is<bool>() && right.is<bool>() && (symbol == "&" || symbol == "|" || symbol == "^");
  return is_logic && result ? Value(result->constant_truth("")) : result;
}

std::optional<Value> fold_sequences(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "+" && left.is<std::string>() && right.is<std::string>()) {
    check_list_size(std::ssize(left.text("")) + std::ssize(right.text("")));
    return left.text("") + right.text("");
  }
  if (!left.is<List>()) return std::nullopt;
  const Values& first = **left.get<List>();
  Values elements;
  if (symbol == "+" && right.is<List>()) {
    elements = first;
    elements.insert(elements.end(), (*right.get<List>())->begin(), (*right.get<List>())->end());
  } else if (symbol == "*" && right.is<int64_t>()) {
    check_list_size(product(weight(left), right.integer("")));
    const int64_t size = std::ssize(first) * right.integer("");
    while (std::ssize(elements) < size) elements.insert(elements.end(), first.begin(), first.end());
  } else {
    return std::nullopt;
  }
  return make_list(std::move(elements));
}

}  // namespace

Value fold_binary(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==" || symbol == "!=") return same(left, right) == (symbol == "==");
  const std::optional<Value> result =
      left.is_number() && right.is_number() ? fold_numbers(symbol, left, right) : fold_sequences(symbol, left, right);
  if (!result) refuse_operands(symbol, left, right);
  return *result;
}

Range resolve(const Slice& slice, int64_t length) {
  const auto clipped = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
  };
  const int64_t start = clipped(slice.start.value_or(0));
  const int64_t stop = std::max(start, clipped(slice.stop.value_or(length)));
  return {.offset = start, .size = cdiv(stop - start, slice.step), .step = slice.step};
}

int64_t resolve_index(int64_t index, int64_t length, std::string_view what) {
  if (index < -length || index >= length) refuse("{} is {}, but must be from 0 to {}", what, index, length - 1);
  return index < 0 ? index + length : index;
}

Value index_list(const Values& list, const Value& index) {
  if (!index.is<Slice>()) return list[resolve_index(index.integer("a list's index"), std::ssize(list), "the index")];
  const Range range = resolve(*index.get<Slice>(), std::ssize(list));
  Values part;
  for (int64_t i = 0; i < range.size; ++i) part.push_back(list[range.offset + i * range.step]);
  return make_list(std::move(part));
}

void refuse_operands(std::string_view symbol, const Value& left, const Value& right) {
  refuse("'{}' does not apply to {} and {}", symbol, describe(left), describe(right));
}

}  // namespace tpusim::compiler
