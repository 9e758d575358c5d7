#include "compiler/lowering/value.hpp"

#include <algorithm>
#include <array>

#include "compiler/limits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::compiler {
namespace {

template <typename Alternative>
const Alternative& expect(const Value& value, std::string_view what, std::string_view wanted) {
  if (!value.is<Alternative>()) value.must_be(what, wanted);
  return *value.get<Alternative>();
}

int64_t weight_at(const Value& value, int depth) {
  if (value.is<std::string>()) return 1 + std::ssize(*value.get<std::string>());
  if (!value.is<List>()) return 1;
  if (depth == limits::list_depth) refuse("lists may nest {} deep", limits::list_depth);
  int64_t total = depth == 0 ? 0 : 1;
  for (const Value& element : **value.get<List>()) {
    if (total <= limits::list_size) total += weight_at(element, depth + 1);
  }
  return total;
}

}  // namespace

void Value::must_be(std::string_view what, std::string_view wanted) const {
  refuse("{} must be {}, not {}", what, wanted, describe(*this));
}

int64_t Value::integer(std::string_view what) const {
  return is<bool>() ? static_cast<int64_t>(*get<bool>()) : expect<int64_t>(*this, what, "a constant integer");
}

double Value::number(std::string_view what) const {
  return is<bool, int64_t>() ? static_cast<double>(integer(what)) : expect<double>(*this, what, "a constant number");
}

bool Value::constant_truth(std::string_view what) const {
  if (is_run_time()) must_be(what, "known when compiling");
  if (is_number()) return number(what) != 0;
  if (is<std::string>()) return !get<std::string>()->empty();
  if (is<List>()) return !(*get<List>())->empty();
  return !is<None>();
}

const std::string& Value::text(std::string_view what) const { return expect<std::string>(*this, what, "a string"); }
DType Value::dtype(std::string_view what) const { return expect<DType>(*this, what, "an element type such as f32"); }
const TileValue& Value::tile(std::string_view what) const { return expect<TileValue>(*this, what, "a tile"); }

const View& Value::view(std::string_view what) const {
  return expect<Reference>(*this, what, "a reference, such as x or x.at[0:8]").view;
}

Shape Value::shape(std::string_view what) const {
  Shape sizes;
  const List elements = is<int64_t>() ? make_list(Values{*this}) : list(what);
  for (const Value& size : *elements) sizes.push_back(size.integer("a dimension"));
  return sizes;
}

List Value::list(std::string_view what) const {
  if (!is<Count>()) return expect<List>(*this, what, "a list");
  const Values& bounds = *get<Count>()->bounds;
  const auto bound = [&](size_t i) {
    return std::clamp<int64_t>(bounds[i].integer("a bound"), INT64_MIN / 4, INT64_MAX / 4);
  };
  const int64_t step = bound(2);
  const int64_t distance = step > 0 ? bound(1) - bound(0) : bound(0) - bound(1);
  const int64_t size = cdiv(std::max<int64_t>(distance, 0), std::abs(step));
  check_list_size(size);
  Values elements;
  for (int64_t i = 0; i < size; ++i) elements.emplace_back(bound(0) + i * step);
  return make_list(std::move(elements));
}

Operand Value::scalar(std::string_view what) const {
  if (is<Scalar>()) return get<Scalar>()->id;
  if (!fits_scalar()) must_be(what, "an integer or a scalar");
  const int64_t constant = integer(what);
  // Bit patterns such as 0xFFFF0000 are welcome.
  if (constant < INT32_MIN || constant > UINT32_MAX) refuse("{} is {}, which does not fit in 32 bits", what, constant);
  return int64_t{static_cast<int32_t>(constant)};
}

Operand Value::count(std::string_view what) const {
  if (is<int64_t>() && integer(what) > INT32_MAX)
    refuse("{} is {}, but may be at most {}", what, integer(what), INT32_MAX);
  return scalar(what);
}

int64_t weight(const Value& value) { return weight_at(value, 0); }

void check_list_size(int64_t size) {
  if (size > limits::list_size)
    refuse("a list or string may have {} elements, and this one has more", limits::list_size);
}

List make_list(Values elements) {
  List list = std::make_shared<const Values>(std::move(elements));
  check_list_size(weight(list));
  return list;
}

List make_list(const Shape& shape) { return make_list(Values(shape.begin(), shape.end())); }

Value from_operand(const Operand& scalar, bool is_truth) {
  if (const auto* id = std::get_if<ScalarRegister>(&scalar)) return Scalar{*id, is_truth};
  const int64_t constant = std::get<int64_t>(scalar);
  return is_truth ? Value(constant != 0) : Value(constant);
}

bool same(const Value& left, const Value& right) {
  if (left.is<bool, int64_t>() && right.is<bool, int64_t>()) return left.integer("") == right.integer("");
  if (left.is_number() && right.is_number()) return left.number("") == right.number("");
  if (left.is<std::string>() && right.is<DType>()) return parse_dtype(left.text("")) == right.dtype("");
  if (left.is<DType>() && right.is<std::string>()) return same(right, left);
  if (left.kind() != right.kind()) return false;
  if (left.is<std::string, DType>()) return to_text(left) == to_text(right);
  if (left.is<List>()) return std::ranges::equal(**left.get<List>(), **right.get<List>(), same);
  if (left.is<Scalar>()) return left.get<Scalar>()->id == right.get<Scalar>()->id;
  if (left.is<TileValue>()) return left.tile("").id == right.tile("").id && left.tile("").type == right.tile("").type;
  if (left.is<Reference>()) return left.view("") == right.view("");
  return left.is<None, Ellipsis>();
}

std::string to_text(const Value& value) {
  if (value.is<None>()) return "None";
  if (const auto* truth = value.get<bool>()) return *truth ? "True" : "False";
  if (const auto* integer = value.get<int64_t>()) return std::to_string(*integer);
  if (const auto* number = value.get<double>()) return fmt::format("{}", *number);
  if (const auto* text = value.get<std::string>()) return *text;
  if (const auto* dtype = value.get<DType>()) return std::string(name(*dtype));
  if (!value.is<List>()) return describe(value);
  std::vector<std::string> texts;
  std::ranges::transform(**value.get<List>(), std::back_inserter(texts), to_text);
  return "(" + join(texts) + ")";
}

std::string describe(const Value& value) {
  constexpr std::array spaces{"HBM", "VMEM", "SMEM", "semaphores"};
  if (value.is<None, bool>()) return to_text(value);
  if (value.is<int64_t>()) return "the integer " + to_text(value);
  if (value.is<double>()) return "the float " + to_text(value);
  if (value.is<std::string>()) return fmt::format("the string \"{:.60}\"", to_text(value));
  if (value.is<DType>()) return "the type " + to_text(value);
  if (value.is<List>()) return fmt::format("a list of {}", value.list("")->size());
  if (value.is<Scalar>()) return "a run-time scalar";
  if (value.is<TileValue>()) return "a tile " + to_string(value.tile("").type);
  if (const auto* reference = value.get<Reference>()) {
    const View& view = reference->view;
    return fmt::format("a reference to {} in {}{}", to_string(view.type()), spaces.at(static_cast<size_t>(view.space)),
                       view.space == Space::vmem ? " (x[...] loads it)" : "");
  }
  if (value.is<Ellipsis, Slice, Stretch>()) return "a slice";
  if (value.is<Count>()) return "a range";
  if (value.is<Function, BuiltinFunction>()) return "a function";
  if (value.is<TensorType>()) return "a tensor type";
  if (value.is<Parallel>()) return "a parallel extent";
  return value.is<Fill>() ? "an input generator" : "a part of the chip";
}

}  // namespace tpusim::compiler
