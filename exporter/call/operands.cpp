#include "exporter/call/operands.hpp"

#include <algorithm>
#include <bit>

#include "exporter/kernel/boxes.hpp"

namespace tpusim::exporter {
namespace {

// Pallas's rule for the last axes of a block, which it applies in SMEM too.
bool is_legal_block(const CallOperand& operand) {
  const auto divides = [&](int from_end, int64_t tile) {
    const int64_t size = operand.block.end()[-from_end].size;
    return size == operand.type.shape.end()[-from_end] || size % tile == 0;
  };
  if (operand.block.size() >= 2) return divides(1, lanes) && divides(2, sublanes);
  if (operand.block.empty()) return false;
  return divides(1, sublanes * lanes) || (divides(1, lanes * packing(operand.type.dtype)) &&
                                          std::has_single_bit(static_cast<uint64_t>(operand.block.back().size)));
}

// Gives the array and its block one more axis, of size 1, which the kernel does not see.
CallOperand with_unit_axis(CallOperand operand, size_t from_end) {
  const auto place = static_cast<ptrdiff_t>(std::min(from_end, operand.block.size()));
  operand.type.shape.insert(operand.type.shape.end() - place, 1);
  operand.block.insert(operand.block.end() - place, {.squeezed = true});
  return operand;
}

CallOperand block_operand(const ir::Window& window, Space space) {
  CallOperand operand{window.tensor.index, window.tensor.whole, &window};
  for (size_t axis = 0; axis < window.index.size(); ++axis) {
    const Range& range = window.tensor.ranges[axis];
    operand.block.push_back({range.size, range.squeezed, window.index[axis], window.index_steps[axis]});
  }
  // Two more axes at the end make any block legal, but pad each element in HBM, so they come last.
  for (const CallOperand& choice : {operand, with_unit_axis(operand, 1), with_unit_axis(operand, 0),
                                    with_unit_axis(with_unit_axis(operand, 0), 0)}) {
    if (!is_legal_block(choice)) continue;
    operand = choice;
    break;
  }
  if (operand.seen_type().rank() > 0) return operand;
  operand.block.back().squeezed = false;
  if (space == Space::vmem && operand.block.size() > 1) operand.block.end()[-2].squeezed = false;
  return operand;
}

// XLA reshapes the tensor, if that spares the kernel from reshaping its reference.
CallOperand whole_operand(const Program& program, int tensor, const std::vector<Access>& accesses) {
  const Type own = with_axes(program.tensors[tensor].shard(), Space::smem);
  std::vector<Type> choices{own};
  for (const Access& access : accesses) {
    if (access.view->whole.dtype == own.dtype && std::ranges::count(choices, access.view->whole) == 0)
      choices.push_back(access.view->whole);
  }
  const auto serves_all = std::ranges::find_if(choices, [&](const Type& type) {
    return std::ranges::all_of(accesses, [&](const Access& access) {
      return access.view->whole.dtype == own.dtype && keeps_shape_in(*access.view, type.shape);
    });
  });
  return {tensor, serves_all != choices.end() ? *serves_all : own};
}

}  // namespace

Type CallOperand::seen_type() const {
  if (window == nullptr) return type;
  Type seen{type.dtype, {}};
  for (const BlockAxis& axis : block) {
    if (!axis.squeezed) seen.shape.push_back(axis.size);
  }
  return seen;
}

Type with_axes(const Type& type, Space space) {
  if (type.rank() > 0 || space == Space::semaphore) return type;
  return {type.dtype, space == Space::vmem ? Shape{1, 1} : Shape{1}};
}

CallOperands plan_operands(const Program& program, const Launch& launch, const std::vector<bool>& holds_values,
                           Findings& findings) {
  const ir::StageCode& code = launch.code;
  CallOperands operands;
  const auto add_output = [&](const CallOperand& output, SourceLine source) {
    if (std::ranges::count(operands.outputs, output.tensor, &CallOperand::tensor) > 0) {
      findings.refuse_at(source,
                         "a `pallas_call` writes a tensor through one block, or else by DMAs, but this stage also "
                         "writes {} another way; use one larger block, or DMAs alone, or two stages",
                         program.tensors[output.tensor].name);
    }
    operands.outputs.push_back(output);
  };
  for (size_t i = 0; i < code.windows.size(); ++i) {
    const ir::Window& window = code.windows[i];
    const CallOperand operand = block_operand(window, code.stage.buffers[window.buffer].space);
    if (launch.is_output[i]) {
      add_output(operand, window.source);
    } else {
      operands.inputs.push_back(operand);
    }
  }

  std::map<int, std::vector<Access>> copied;
  for (const Access& access : accesses_of(code.step)) {
    if (access.view->space == Space::hbm) copied[access.view->index].push_back(access);
  }
  for (const auto& [tensor, accesses] : copied) {
    const CallOperand operand = whole_operand(program, tensor, accesses);
    if (const auto write = std::ranges::find_if(accesses, &Access::writes); write != accesses.end()) {
      add_output(operand, write->instruction->source);
    } else {
      operands.inputs.push_back(operand);
    }
  }

  // An output shares its memory with an input if it must keep what the launch does not write, or is also read.
  for (size_t i = 0; i < operands.outputs.size(); ++i) {
    const CallOperand& output = operands.outputs[i];
    const auto reads_it = [&](const CallOperand& input) { return input.tensor == output.tensor; };
    if (!holds_values[output.tensor] && std::ranges::none_of(operands.inputs, reads_it)) continue;
    const auto same = std::ranges::find_if(
        operands.inputs, [&](const CallOperand& input) { return reads_it(input) && input.type == output.type; });
    const auto position = static_cast<size_t>(same - operands.inputs.begin());
    if (position == operands.inputs.size()) operands.inputs.push_back({output.tensor, output.type});
    operands.aliases[position] = i;
  }
  return operands;
}

}  // namespace tpusim::exporter
