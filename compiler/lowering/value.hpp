// What an expression of the kernel language evaluates to while compiling.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/syntax/tree.hpp"
#include "isa/program.hpp"

namespace tpusim::compiler {

class Value;
struct Scope;
struct Builtin;
using Values = std::vector<Value>;
using List = std::shared_ptr<const Values>;

struct None {};
struct Ellipsis {};

struct Scalar {
  ScalarRegister id;
  bool is_truth = false;  // known to be 0 or 1
};

// The register may be smaller than `type`: along an axis where it has size 1, its elements repeat at no cost.
struct TileValue {
  TileRegister id;
  Type type;
  std::optional<TileRegister> transpose_of;  // a product takes this instead, as the matrix unit can transpose
};

struct Reference {
  View view;
  bool is_at = false;  // `x.at`, whose subscript is a reference and not a load
};

// start:stop:step
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

// ds(start, size), as it applies to an axis that starts at 0.
struct Stretch {
  Range range;
};

// range(...), loop(...) or unrolled(...)
struct Count {
  enum class Unroll : uint8_t { if_short, never, always };
  List bounds;  // start, stop and step
  Unroll unroll = Unroll::if_short;
};

struct Function {
  const Statement* definition = nullptr;
  Scope* enclosing = nullptr;
  List defaults;  // one for each parameter
};

// `receiver` holds x for a method such as x.reshape.
struct BuiltinFunction {
  const Builtin* builtin = nullptr;
  List receiver;
};

struct TensorType {
  Type type;
  bool is_semaphore = false;
};

struct Parallel {
  Operand extent;
};

// `chip` or a group of its figures, such as `chip.mxu`.
struct ChipPart {
  std::string prefix;
};

// A name that run-time control flow left without one value. Only using it is an error.
struct Unusable {
  std::string reason;
};

class Value {
  using Held =
      std::variant<None, bool, int64_t, double, std::string, DType, List, Scalar, TileValue, Reference, Ellipsis, Slice,
                   Stretch, Count, Function, BuiltinFunction, TensorType, Parallel, ChipPart, Fill, Unusable>;

 public:
  Value() = default;
  template <typename Alternative>
  requires(!std::is_same_v<Alternative, Value> && std::is_constructible_v<Held, Alternative>)
      Value(Alternative alternative)
      : held_(std::move(alternative)) {}  // NOLINT(*-explicit-constructor)

  template <typename Alternative>
  [[nodiscard]] const Alternative* get() const {
    return std::get_if<Alternative>(&held_);
  }
  template <typename... Alternatives>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Alternatives>(held_) || ...);
  }
  [[nodiscard]] size_t kind() const { return held_.index(); }

  [[nodiscard]] bool is_number() const { return is<bool, int64_t, double>(); }
  [[nodiscard]] bool is_run_time() const { return is<Scalar, TileValue>(); }
  [[nodiscard]] bool fits_scalar() const { return is<bool, int64_t, Scalar>(); }
  [[nodiscard]] bool is_truth() const { return is<bool>() || (is<Scalar>() && get<Scalar>()->is_truth); }

  // Each refuses a value of another kind. `what` names the value in that message.
  [[nodiscard]] int64_t integer(std::string_view what) const;
  [[nodiscard]] double number(std::string_view what) const;
  [[nodiscard]] bool constant_truth(std::string_view what) const;
  [[nodiscard]] const std::string& text(std::string_view what) const;
  [[nodiscard]] DType dtype(std::string_view what) const;
  [[nodiscard]] Shape shape(std::string_view what) const;
  [[nodiscard]] List list(std::string_view what) const;
  [[nodiscard]] const TileValue& tile(std::string_view what) const;
  [[nodiscard]] const View& view(std::string_view what) const;
  // An integer of 32 bits or a scalar register.
  [[nodiscard]] Operand scalar(std::string_view what) const;
  // The same, for a number that must keep its sign.
  [[nodiscard]] Operand count(std::string_view what) const;
  [[noreturn]] void must_be(std::string_view what, std::string_view wanted) const;

 private:
  Held held_;
};

// Counts the elements of nested lists and the letters of strings, but stops soon after the limit.
int64_t weight(const Value& value);
// Refuses a longer list before it is built.
void check_list_size(int64_t size);
List make_list(Values elements);
List make_list(const Shape& shape);
Value from_operand(const Operand& scalar, bool is_truth = false);

// For constants, Python's ==. Run-time values and references are the same if they name the same registers.
bool same(const Value& left, const Value& right);
// A constant as print and f-strings show it.
std::string to_text(const Value& value);
// "a tile f32[8, 128]", "the integer 3"
std::string describe(const Value& value);

}  // namespace tpusim::compiler
