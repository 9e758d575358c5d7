#include "exporter/call/functions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/passes/passes.hpp"
#include "exporter/kernel/rules.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

std::string bind_buffer(Writer& writer, int index, const Type& type, std::string_view suffix = "_ref") {
  const Buffer& buffer = writer.stage().buffers[index];
  const int variable =
      writer.new_variable(buffer.name + std::string(buffer.space == Space::semaphore ? "_sem" : suffix));
  writer.bind_buffer(index, {variable, type, buffer.copies > 1});
  return parameter_mark(variable);
}

void bind_tables(Writer& writer, const Launch& launch, std::string_view suffix, std::vector<std::string>& parameters) {
  for (const Table& table : launch.tables) {
    const Type type = with_axes(writer.stage().buffers[table.buffer].type, Space::smem);
    parameters.push_back(bind_buffer(writer, table.buffer, type, suffix));
  }
}

Statement finished(const std::string& header, Writer& writer, const Module& module) {
  return finish({.text = header, .has_body = true, .body = writer.take_statements()}, writer.variables(),
                module.sources);
}

}  // namespace

std::vector<int> scratch_buffers(const Launch& launch) {
  std::set<int> used = buffers_used(launch.code.step);
  for (const Table& table : launch.tables) used.erase(table.buffer);
  for (const ir::Window& window : launch.code.windows) used.erase(window.buffer);
  std::erase_if(used, [&](int buffer) { return launch.code.stage.buffers[buffer].is_barrier; });
  return {used.begin(), used.end()};
}

bool counts_elements(const CallOperand& operand) {
  return std::ranges::any_of(operand.block, [](const BlockAxis& axis) { return axis.index_step != axis.size; });
}

Statement kernel_function(const std::string& name, const Launch& launch, const CallOperands& operands, Module& module) {
  const ir::StageCode& code = launch.code;
  Writer writer(module.program, launch, module.findings);
  std::vector<std::string> parameters;
  bind_tables(writer, launch, "_ref", parameters);
  // Outputs come last, so a tensor that is among both is reached as an output.
  for (const std::vector<CallOperand>* group : {&operands.inputs, &operands.outputs}) {
    for (const CallOperand& operand : *group) {
      if (operand.window != nullptr) {
        parameters.push_back(bind_buffer(writer, operand.window->buffer, operand.seen_type()));
        continue;
      }
      const bool is_replaced =
          group == &operands.inputs && std::ranges::count(operands.outputs, operand.tensor, &CallOperand::tensor) > 0;
      const int variable =
          writer.new_variable(module.program.tensors[operand.tensor].name + (is_replaced ? "_before" : "_hbm"));
      writer.bind_tensor(operand.tensor, {variable, operand.type});
      parameters.push_back(parameter_mark(variable));
    }
  }
  for (const int index : scratch_buffers(launch)) {
    const Buffer& buffer = code.stage.buffers[index];
    parameters.push_back(bind_buffer(writer, index, with_axes(buffer.type, buffer.space)));
  }

  writer.set_source(code.grid_source);
  const auto define = [&](const std::string& hint, const Type& type, const std::string& expression) {
    return writer.keep_name(writer.let(type, expression), hint);
  };
  for (size_t axis = 0; axis < code.axes.size(); ++axis) {
    if (!std::holds_alternative<ScalarRegister>(code.axes[axis].index)) continue;
    writer.set(code.axes[axis].index,
               define(code.axes[axis].name, {DType::i32, {}}, fmt::format("pl.program_id({})", axis)));
  }
  writer.set_source({});
  for (int index = 0; index < std::ssize(code.stage.buffers); ++index) {
    const Buffer& buffer = code.stage.buffers[index];
    if (buffer.is_barrier)
      writer.bind_buffer(index,
                         {*define("barrier_sem", buffer.type, "pltpu.get_barrier_semaphore()").variable, buffer.type});
  }
  writer.write(code.step);
  return finished(fmt::format("def {}({}):", name, join(parameters)), writer, module);
}

Statement index_map(const Launch& launch, const CallOperand& operand, Module& module) {
  Writer writer(module.program, launch, module.findings);
  std::vector<std::string> parameters;
  for (const ir::Axis& axis : launch.code.axes) {
    const int variable = writer.new_variable(axis.name);
    if (std::holds_alternative<ScalarRegister>(axis.index)) writer.set(axis.index, {{DType::i32, {}}, variable});
    parameters.push_back(parameter_mark(variable));
  }
  const ir::Block code = compiler::backward_slice(launch.code.stage, launch.index_code, operand.window->index);
  if (!buffers_used(code).empty()) {
    bind_tables(writer, launch, "_ref", parameters);
  } else if (!launch.tables.empty()) {
    parameters.emplace_back("*_");
  }
  writer.write(code);

  writer.set_source({});
  std::vector<std::string> indices;
  for (const BlockAxis& axis : operand.block) {
    Value index = cast(writer, writer.value(axis.index), DType::i32);
    const auto step = static_cast<double>(counts_elements(operand) ? axis.index_step : 1);
    if (step > 1)
      index =
          index.variable ? arithmetic(writer, Opcode::multiply, index, literal(step)) : literal(index.number * step);
    indices.push_back(text_of(index));
  }
  writer.give_back(tuple_of(indices));
  return finished(fmt::format("({}):", join(parameters)), writer, module);
}

Statement extents_function(const Launch& launch, Module& module) {
  Writer writer(module.program, launch, module.findings);
  std::vector<std::string> parameters;
  bind_tables(writer, launch, "", parameters);
  std::vector<Operand> extents;
  for (const ir::Axis& axis : launch.code.axes) extents.push_back(axis.extent);
  writer.write(compiler::backward_slice(launch.code.stage, launch.index_code, extents));

  writer.set_source(launch.code.grid_source);
  std::vector<std::string> texts;
  for (const Operand& extent : extents) texts.push_back(text_of(cast(writer, writer.value(extent), DType::i32)));
  writer.give_back(tuple_of(texts));
  return finished(fmt::format("({}):", join(parameters)), writer, module);
}

}  // namespace tpusim::exporter
