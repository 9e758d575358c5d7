#include "compiler/compile.hpp"

#include "compiler/lowering/interpreter.hpp"
#include "compiler/passes/passes.hpp"
#include "isa/validate/validate.hpp"

namespace tpusim::compiler {

Signature describe(const Request& request) {
  Compiled compiled;
  const Interpreter interpreter(request, compiled);
  return compiled.signature;
}

Compiled compile(const Request& request) {
  Compiled compiled;
  Program& program = compiled.program;
  std::deque<ir::StageCode> stages = Interpreter(request, compiled).lower();

  const auto dump = [&](std::string_view pass) {
    if (!request.dump_ir) return;
    std::string text;
    for (const ir::StageCode& code : stages) text += ir::to_text(program, code);
    request.dump_ir(pass, text);
  };
  dump("lower");
  FoldedWarnings warnings;
  for (const Pass& pass : passes()) {
    for (ir::StageCode& code : stages) pass.run(code, {program, request.chip, warnings});
    dump(pass.name);
  }

  for (ir::StageCode& code : stages) program.stages.push_back(std::move(code.stage));
  validate(program);
  compiled.warnings = warnings.list();
  return compiled;
}

}  // namespace tpusim::compiler
