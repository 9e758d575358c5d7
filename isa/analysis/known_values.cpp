#include "isa/analysis/known_values.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "isa/operands.hpp"

namespace tpusim {
namespace {

// The values of a program and what flows between them. Tensors come first, then each stage's buffers, scalar registers
// and tile registers.
class FlowGraph {
 public:
  explicit FlowGraph(const Program& program) : program_(program), is_data_(program.tensors.size(), true) {
    for (const Stage& stage : program.stages) {
      first_buffer_ = static_cast<int>(is_data_.size());
      for (const Buffer& buffer : stage.buffers) is_data_.push_back(buffer.space == Space::vmem);
      first_scalar_ = static_cast<int>(is_data_.size());
      is_data_.insert(is_data_.end(), stage.scalar_registers, false);
      first_tile_ = static_cast<int>(is_data_.size());
      is_data_.insert(is_data_.end(), stage.tile_types.size(), true);
      for (const Instruction& instruction : stage.code) add(instruction);
    }
  }

  [[nodiscard]] std::vector<bool> known() const {
    const std::vector<bool> is_needed = reached(steering_, &Flow::to, &Flow::from);
    std::vector<int> left_out;
    for (int node = 0; node < std::ssize(is_data_); ++node) {
      if (is_data_[node] && !is_needed[node]) left_out.push_back(node);
    }
    std::vector<bool> is_known = reached(left_out, &Flow::from, &Flow::to);
    is_known.flip();
    return is_known;
  }

 private:
  struct Flow {
    int from = 0;
    int to = 0;
  };

  [[nodiscard]] int node(ScalarRegister scalar) const { return first_scalar_ + scalar.id; }
  [[nodiscard]] int node(TileRegister tile) const { return first_tile_ + tile.id; }
  [[nodiscard]] int node(const Operand& memory) const {
    const View& view = std::get<View>(memory);
    return view.space == Space::hbm ? view.index : first_buffer_ + view.index;
  }

  void add(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    const auto flow_into = [&](int target) {
      for_each_read(instruction, [&](auto value) { flows_.push_back({node(value), target}); });
    };
    const Cost cost = info(instruction.opcode).cost;
    if (cost == Cost::branch || cost == Cost::step || info(instruction.opcode).unit == Unit::dma) {
      for_each_read(instruction, [&](auto value) { steering_.push_back(node(value)); });
      if (cost == Cost::dma_start) add_copy(operands[0], operands[1]);
    } else if (has_result(instruction.opcode)) {
      for_result(instruction, [&](auto result) {
        flow_into(node(result));
        if (std::holds_alternative<View>(operands.back())) flows_.push_back({node(operands.back()), node(result)});
      });
    } else if (!operands.empty() && std::holds_alternative<View>(operands.front())) {
      flow_into(node(operands.front()));
    }
  }

  void add_copy(const Operand& source, const Operand& destination) {
    flows_.push_back({node(source), node(destination)});
    const View& from = std::get<View>(source);
    const bool is_table = from.space == Space::hbm && std::get<View>(destination).space == Space::smem &&
                          !is_float(from.whole.dtype) && program_.tensors[from.index].has_fill();
    if (is_table) is_data_[from.index] = false;
  }

  [[nodiscard]] std::vector<bool> reached(std::vector<int> pending, int Flow::*tail, int Flow::*head) const {
    std::vector<Flow> flows = flows_;
    std::ranges::sort(flows, {}, tail);
    std::vector<bool> is_reached(is_data_.size());
    while (!pending.empty()) {
      const int next = pending.back();
      pending.pop_back();
      if (is_reached[next]) continue;
      is_reached[next] = true;
      const auto end = std::ranges::upper_bound(flows, next, {}, tail);
      for (auto flow = std::ranges::lower_bound(flows, next, {}, tail); flow != end; ++flow)
        pending.push_back((*flow).*head);
    }
    return is_reached;
  }

  const Program& program_;
  std::vector<bool> is_data_;  // by value: whether a timing-only run may leave it out, if nothing needs it
  std::vector<int> steering_;
  std::vector<Flow> flows_;
  // Of the stage that is being added.
  int first_buffer_ = 0;
  int first_scalar_ = 0;
  int first_tile_ = 0;
};

}  // namespace

bool KnownValues::has_tiles() const {
  return std::ranges::any_of(stages,
                             [](const OfStage& stage) { return std::ranges::any_of(stage.tiles, std::identity()); });
}

KnownValues find_known_values(const Program& program, bool with_all_values) {
  const std::vector<bool> is_known = with_all_values ? std::vector<bool>() : FlowGraph(program).known();
  auto next = is_known.begin();
  const auto take = [&](ptrdiff_t count) {
    if (with_all_values) return std::vector<bool>(count, true);
    const auto first = std::exchange(next, next + count);
    return std::vector<bool>(first, next);
  };
  KnownValues known{take(std::ssize(program.tensors))};
  for (const Stage& stage : program.stages) {
    known.stages.push_back(
        {take(std::ssize(stage.buffers)), take(stage.scalar_registers), take(std::ssize(stage.tile_types))});
  }
  return known;
}

}  // namespace tpusim
