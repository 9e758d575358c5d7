// The names of a file, a kernel, a stage or one call of a function.
#pragma once

#include <map>
#include <string>

#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

struct Scope {
  Scope* parent = nullptr;
  std::map<std::string, Value, std::less<>> names;
  bool is_captured = false;  // by a function, which may outlive the call

  void capture() {
    for (Scope* scope = this; scope != nullptr; scope = scope->parent) scope->is_captured = true;
  }
};

}  // namespace tpusim::compiler
