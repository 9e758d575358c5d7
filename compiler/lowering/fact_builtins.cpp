// The built-in functions that state facts about the kernel, or read and check the job's inputs.
#include <algorithm>
#include <array>

#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/scalars.hpp"
#include "isa/analysis/operands_in_vmem.hpp"
#include "isa/values/position.hpp"
#include "support/text.hpp"

namespace tpusim::compiler {
namespace {

struct Table {
  HbmTensor tensor;
  std::vector<int32_t> elements;
};

Table read_table(const Context& context, const Value& argument) {
  constexpr int64_t largest_table = int64_t{1} << 26;
  const View& view = argument.view("the table");
  if (view.space != Space::hbm) refuse("this reads an input in HBM; call it before `prefetch` and `block`");
  const Fill fill = context.kernel().fill(view.index);
  const HbmTensor& tensor = context.compiled.program.tensors[view.index];
  if (!tensor.is_input() || is_float(tensor.type.dtype)) refuse("{} is not an input of integers", tensor.name);
  if (element_count(tensor.type.shape) > largest_table) {
    throw Error(ErrorKind::does_not_fit, fmt::format("the table {} is {}, far more than SMEM holds; make it smaller",
                                                     tensor.name, to_string(tensor.type)));
  }
  return {tensor, generate(fill, tensor.type, context.request.seed, tensor.name).integers()};
}

Value values(const Context& context, const Values& arguments) {
  const Table table = read_table(context, arguments[0]);
  check_list_size(std::ssize(table.elements));
  return make_list(Shape(table.elements.begin(), table.elements.end()));
}

Value assert_within(const Context& context, const Values& arguments) {
  const auto [tensor, elements] = read_table(context, arguments[0]);
  const int64_t low = arguments[1].integer("low");
  const int64_t high = arguments[2].integer("high");
  const Shape used = arguments[3].is<None>() ? Shape{std::ssize(elements)} : arguments[3].shape("used");
  const int64_t row_size = arguments[3].is<List>() ? planes_of(tensor.type.shape).columns : std::ssize(elements);
  for (int64_t flat = 0; flat < std::min(std::ssize(elements), std::ssize(used) * row_size); ++flat) {
    if (flat % row_size >= used[flat / row_size] || (elements[flat] >= low && elements[flat] <= high)) continue;
    const Shape position = unravel(flat, tensor.type.shape);
    const std::string reason = arguments[4].is<None>() ? "" : ": " + arguments[4].text("the reason");
    throw LocatedError(fmt::format("{}[{}] is {}, but must be from {} to {}{}", tensor.name, join(position),
                                   elements[flat], low, high, reason));
  }
  return {};
}

Value given(const Context& context, const Values& arguments) {
  return context.kernel().given(arguments[0].text("the name"));
}

Value reference(const Context& context, const Values& arguments) {
  context.compiled.reference = arguments[0].text("the name");
  return {};
}

Value useful_flops(const Context& context, const Values& arguments) {
  const int64_t flops = arguments[0].integer("the count");
  if (flops < 0) refuse("the count is {}, but cannot be negative", flops);
  context.compiled.program.useful_flops = flops;
  return {};
}

Value clamp_tiling(const Context& context, const Values& arguments) {
  const std::string key = arguments[0].text("the key");
  const int64_t size = arguments[1].integer("the size");
  const int64_t limit = arguments[2].integer("the limit");
  // A function that kernels share may know the key by another name than this kernel does.
  const auto is_key = [&](const Option& option) { return option.name == key && option.value == Setting(size); };
  if (size > limit && std::ranges::any_of(context.compiled.signature.tiling, is_key))
    context.compiled.clamped_tiling[key] = limit;
  return std::min(size, limit);
}

Value upstream_call(const Context& context, const Values& arguments) {
  UpstreamCall call{"JAX or PyTorch/XLA", arguments[0].text("the text")};
  if (!arguments[1].is<None>()) call.library = arguments[1].text("the library");
  if (!arguments[2].is<None>()) call.vmem_keyword = arguments[2].text("the keyword");
  std::vector<UpstreamCall>& calls = context.compiled.upstream_calls;
  std::erase_if(calls, [&](const UpstreamCall& earlier) { return earlier.library == call.library; });
  if (!call.text.empty()) calls.push_back(std::move(call));
  return {};
}

Value upstream_requires(const Context& context, const Values& arguments) {
  if (arguments[0].constant_truth("the condition")) return {};
  // Several stages may break one rule.
  std::vector<std::string>& refusals = context.compiled.upstream_refusals;
  const std::string reason = arguments[1].text("the reason");
  if (std::ranges::find(refusals, reason) == refusals.end()) refusals.push_back(reason);
  return {};
}

Value after_xla(const Context& context, const Values& arguments) {
  const auto tensors = [](const Value& list, std::string_view what) {
    std::vector<int> indices;
    if (list.is<None>()) return indices;
    for (const Value& element : *list.list(what)) {
      const View& view = element.view("an operand");
      if (view.space != Space::hbm) refuse("this names tensors in HBM; call it before `prefetch` and `block`");
      indices.push_back(view.index);
    }
    return indices;
  };
  place_operands(context.compiled.program, tensors(arguments[0], "computed"), tensors(arguments[1], "given"),
                 context.request.chip);
  return {};
}

Value lenient(const Context& context, const Values& /*arguments*/) {
  context.compiled.program.lenient = true;
  return {};
}

Value imported(const Context& context, const Values& /*arguments*/) {
  context.compiled.program.is_imported = true;
  return {};
}

Value unchecked_loads(const Context& context, const Values& /*arguments*/) {
  context.builder().stage().unchecked_loads = true;
  return {};
}

Value models_xla(const Context& context, const Values& /*arguments*/) {
  context.stages.mark_as_xla();
  return {};
}

Value multiple_of(const Context& context, const Values& arguments) {
  Value value = as_scalar(context.builder(), arguments[0]);
  const int64_t multiple = arguments[1].integer("the multiple");
  if (multiple < 1 || multiple > max_dimension)
    refuse("the multiple is {}, but must be from 1 to {}", multiple, max_dimension);
  const Operand promised = value.scalar("the value");
  if (constant_of(promised).value_or(1) % multiple != 0)
    context.builder().emit(Opcode::assert_multiple, {promised, multiple});
  return value;
}

constexpr auto fact_table = std::to_array<Builtin>({
    {"values", "table", values},
    {"assert_within", "table low high used? reason?", assert_within},
    {"given", "name", given},
    {"reference", "name", reference},
    {"useful_flops", "count", useful_flops},
    {"clamp_tiling", "key size limit", clamp_tiling},
    {"upstream_call", "text library? vmem_keyword?", upstream_call},
    {"upstream_requires", "condition reason", upstream_requires},
    {"after_xla", "computed given?", after_xla},
    {"lenient", "", lenient},
    {"imported", "", imported},
    {"unchecked_loads", "", unchecked_loads},
    {"models_xla", "", models_xla},
    {"multiple_of", "x multiple", multiple_of},
});

}  // namespace

std::span<const Builtin> fact_builtins() { return fact_table; }

}  // namespace tpusim::compiler
