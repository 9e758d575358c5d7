#include "compiler/lowering/builtins.hpp"

#include <limits>
#include <map>

namespace tpusim::compiler {
namespace {

const std::map<std::string, Value, std::less<>>& all_builtins() {
  static const auto table = [] {
    std::map<std::string, Value, std::less<>> values{
        {"inf", std::numeric_limits<double>::infinity()},
        {"nan", std::numeric_limits<double>::quiet_NaN()},
        {"int8", DType::i8},
        {"int4", DType::i4},
        {"fp4", DType::fp4_e2m1},
        {"semaphore", TensorType{{DType::i32, {}}, true}},
        {"chip", ChipPart{}},
    };
    for (const DTypeInfo& row : dtype_table) values.emplace(name(row.dtype), row.dtype);
    for (const std::span<const Builtin> group :
         {math_builtins(), operation_builtins(), constant_builtins(), fact_builtins(), mesh_builtins()}) {
      for (const Builtin& builtin : group) values.emplace(builtin.name, BuiltinFunction{&builtin, make_list(Values())});
    }
    return values;
  }();
  return table;
}

}  // namespace

Header& Context::kernel() const {
  if (header == nullptr) refuse("this works only inside a kernel");
  return *header;
}

std::optional<Value> find_builtin(std::string_view name) {
  const auto found = all_builtins().find(name);
  return found == all_builtins().end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& [name, value] : all_builtins()) {
    if (!name.starts_with('.')) names.push_back(name);
  }
  return names;
}

}  // namespace tpusim::compiler
