// The functions and constants that every kernel can use.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lowering/header.hpp"
#include "compiler/lowering/stages.hpp"
#include "compiler/lowering/value.hpp"
#include "compiler/request.hpp"

namespace tpusim::compiler {

// What a built-in function may read and change.
struct Context {
  const Request& request;
  Compiled& compiled;
  Stages& stages;
  Header* header;  // null at the top of a file

  [[nodiscard]] Builder& builder() const { return stages.builder(); }
  [[nodiscard]] Header& kernel() const;
};

struct Builtin {
  std::string_view name;        // a method's begins with a dot
  std::string_view parameters;  // "x axis?": one with a question mark may be left out and is None; "*" takes any number
  Value (*call)(const Context& context, const Values& arguments);
};

std::span<const Builtin> math_builtins();
std::span<const Builtin> operation_builtins();
std::span<const Builtin> constant_builtins();
std::span<const Builtin> fact_builtins();
std::span<const Builtin> mesh_builtins();

std::optional<Value> find_builtin(std::string_view name);
std::vector<std::string> builtin_names();

}  // namespace tpusim::compiler
