#include "compiler/compile.hpp"

#include "compiler/checks/checks.hpp"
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
  check_parallel_axes(program, stages, warnings);
  for (const Pass& pass : passes()) {
    for (ir::StageCode& code : stages) pass.run(code, {program, request.chip});
    dump(pass.name);
  }

  for (ir::StageCode& code : stages) program.stages.push_back(std::move(code.stage));
  validate(program);
  for (size_t i = 0; i < stages.size(); ++i) {
    if (!stages[i].models_xla) check_mosaic_rules(program, program.stages[i], request.chip, warnings);
  }
  check_aliased_outputs(program, warnings);
  compiled.warnings = warnings.list();
  return compiled;
}

}  // namespace tpusim::compiler
