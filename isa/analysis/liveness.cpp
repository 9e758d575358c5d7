#include "isa/analysis/liveness.hpp"

#include <algorithm>

#include "isa/analysis/regions.hpp"
#include "isa/operands.hpp"

namespace tpusim {
namespace {

template <typename Visitor>
void for_each_tile_read(const Instruction& instruction, const Visitor& visit) {
  for_each_read(instruction, Overloaded{[&](TileRegister tile) { visit(tile.id); }, [](ScalarRegister) {}});
}

int result_of(const Instruction& instruction) {
  const bool has_tile = has_result(instruction.opcode) && is_tile_instruction(instruction.opcode);
  return has_tile ? std::get<TileRegister>(instruction.operands.front()).id : -1;
}

// What is live on entering a loop stays so until its last branch back.
void extend_over_loops(const Stage& stage, std::vector<Lifetime>& lifetimes) {
  for (int end = 0; end < std::ssize(stage.code); ++end) {
    if (info(stage.code[end].opcode).cost != Cost::branch) continue;
    const int top = stage.labels[std::get<Label>(stage.code[end].operands.back()).id].position;
    if (top > end) continue;
    for (Lifetime& life : lifetimes) {
      if (life.first < top && life.needed_until >= top) life.needed_until = std::max(life.needed_until, end);
    }
  }
}

}  // namespace

std::vector<Lifetime> find_lifetimes(const Stage& stage) {
  const std::vector<Instruction>& code = stage.code;
  std::vector<Lifetime> lifetimes(stage.tile_types.size());
  std::vector<int> writes(lifetimes.size());
  std::vector<int> chain(code.size());  // numbers the chains; an instruction that breaks one ends it
  int chains = 0;
  for (const Region& region : find_regions(stage)) {
    ++chains;
    for (int i = region.first; i < region.end; ++i) {
      const auto mention = [&](int tile, bool is_write) {
        Lifetime& life = lifetimes[tile];
        life.is_local = life.is_local && (is_write ? life.first < 0 : life.first >= region.first);
        if (life.first < 0) life.first = i;
        life.last = life.needed_until = i;
        writes[tile] += is_write ? 1 : 0;
      };
      for_each_tile_read(code[i], [&](int tile) { mention(tile, false); });
      if (result_of(code[i]) >= 0) mention(result_of(code[i]), true);
      chain[i] = chains;
      chains += breaks_chain(code[i].opcode) ? 1 : 0;
    }
  }
  extend_over_loops(stage, lifetimes);

  for (size_t i = code.size(); i-- > 0;) {
    const int result = result_of(code[i]);
    if (result < 0) continue;
    Lifetime& life = lifetimes[result];
    const Opcode opcode = code[i].opcode;
    if (writes[result] > 1) {
      life.is_kept = true;
    } else if (info(opcode).cost == Cost::layout) {
      for_each_tile_read(code[i], [&](int tile) {
        lifetimes[tile].needed_until = std::max(lifetimes[tile].needed_until, life.needed_until);
      });
    } else if (opcode != Opcode::load && opcode != Opcode::iota) {
      life.is_kept = chain[life.needed_until] > chain[i] + (breaks_chain(opcode) ? 1 : 0);
    }
  }
  return lifetimes;
}

}  // namespace tpusim
