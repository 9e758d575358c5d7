#include <numeric>
#include <utility>
#include <vector>

#include "isa/validate/validate.hpp"

namespace tpusim {
namespace {

// The code as basic blocks, with the places where each tile register is set and read.
struct Flow {
  struct Read {
    int block;
    int position;
  };
  std::vector<std::vector<int>> predecessors;  // of each block
  std::vector<std::vector<int>> setters;       // of each tile: the blocks that set it
  std::vector<std::vector<Read>> open_reads;   // of each tile: those that its own block does not satisfy
};

std::vector<int> block_of_each_position(const Stage& stage) {
  std::vector<int> blocks(stage.code.size() + 1);
  for (const LabelDefinition& label : stage.labels) blocks[label.position] = 1;
  for (size_t position = 0; position < stage.code.size(); ++position) {
    if (info(stage.code[position].opcode).cost == Cost::branch) blocks[position + 1] = 1;
  }
  blocks[0] = 0;
  std::partial_sum(blocks.begin(), blocks.end(), blocks.begin());
  return blocks;
}

Flow flow_of(const Stage& stage) {
  const std::vector<int> blocks = block_of_each_position(stage);
  Flow flow;
  flow.predecessors.resize(blocks.back() + 1);
  flow.setters.resize(stage.tile_types.size());
  flow.open_reads.resize(stage.tile_types.size());
  for (int position = 0; position < std::ssize(stage.code); ++position) {
    const Instruction& instruction = stage.code[position];
    const int block = blocks[position];
    if (blocks[position + 1] != block && instruction.opcode != Opcode::jump)
      flow.predecessors[block + 1].push_back(block);
    // Backward, so that the result comes after what it reads.
    for (size_t i = instruction.operands.size(); i-- > 0;) {
      if (const auto* label = std::get_if<Label>(&instruction.operands[i])) {
        flow.predecessors[blocks[stage.labels[label->id].position]].push_back(block);
      }
      const auto* tile = std::get_if<TileRegister>(&instruction.operands[i]);
      if (tile == nullptr) continue;
      std::vector<int>& setters = flow.setters[tile->id];
      if (!setters.empty() && setters.back() == block) continue;
      if (i == 0 && has_result(instruction.opcode)) {
        setters.push_back(block);
      } else {
        flow.open_reads[tile->id].push_back({block, position});
      }
    }
  }
  return flow;
}

}  // namespace

std::optional<UnsetRead> find_unset_read(const Stage& stage) {
  const Flow flow = flow_of(stage);
  // The last tile whose search had no need to enter the block: it sets that tile, or was searched already.
  std::vector<int> closed_to(flow.predecessors.size(), -1);
  std::vector<int> pending;
  for (int tile = 0; tile < std::ssize(stage.tile_types); ++tile) {
    for (const int block : flow.setters[tile]) closed_to[block] = tile;
    for (const Flow::Read read : flow.open_reads[tile]) {
      pending = {read.block};
      while (!pending.empty()) {
        const int block = pending.back();
        pending.pop_back();
        if (block == 0) return UnsetRead{read.position, {tile}};
        for (const int before : flow.predecessors[block]) {
          if (std::exchange(closed_to[before], tile) != tile) pending.push_back(before);
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace tpusim
