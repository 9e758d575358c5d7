#include "compiler/structured.hpp"

#include "compiler/lowering/interpreter.hpp"

namespace tpusim::compiler {

StructuredProgram lower_structured(const Request& request) {
  Compiled compiled;
  std::deque<ir::StageCode> stages = Interpreter(request, compiled).lower(/*keeps_names=*/true);
  return {std::move(compiled.program), std::move(stages)};
}

}  // namespace tpusim::compiler
