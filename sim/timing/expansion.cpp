#include "sim/timing/expansion.hpp"

#include <utility>

#include "isa/operands.hpp"

namespace tpusim::sim {
void Expansion::begin(int position) {
  position_ = position;
  std::vector<OpId> awaited;
  const auto await = [&](ScalarRegister scalar) {
    if (const auto found = scalars_.find(scalar.id); found != scalars_.end()) awaited.push_back(found->second);
  };
  for_each_read(stage.code[position], Overloaded{await, [](TileRegister) {}});

  scalars_ready_ = no_op;
  if (awaited.empty()) return;
  for (const OpId scalar : awaited) graph.read(scalar);
  scalars_ready_ = add({});
}

Vregs& Expansion::read(const Operand& operand) {
  const auto* tile = std::get_if<TileRegister>(&operand);
  if (tile == nullptr) return constant_;
  const auto [entry, is_new] = tiles_.try_emplace(tile->id);
  Vregs& vregs = entry->second.vregs;
  if (is_new) {
    const Type& type = stage.type_of(operand);
    vregs = Vregs(type.shape);
    vregs.fill(packing(type.dtype), [&](Cell) { return homes_[tile->id] == Home::registers ? add({}) : load(); });
  }
  return vregs;
}

void Expansion::write(Vregs tile) {
  tiles_[std::get<TileRegister>(stage.code[position_].operands.front()).id] = {std::move(tile), position_};
}

void Expansion::write(OpId scalar) {
  scalars_[std::get<ScalarRegister>(stage.code[position_].operands.front()).id] = scalar;
}

void Expansion::finish() {
  scalars_ready_ = no_op;
  for (auto& entry : tiles_) {
    const Home home = homes_[entry.first];
    Tile& tile = entry.second;
    if (tile.written_at < 0 || home == Home::none) continue;
    position_ = tile.written_at;
    tile.vregs.fill(packing(stage.tile_types[entry.first].dtype), [&](Cell cell) {
      const OpId vreg = tile.vregs[cell];
      if (vreg == no_op && home != Home::spill) return vreg;
      if (home == Home::its_buffer && graph[vreg].resource == Resource::load) return vreg;
      graph.read(vreg);
      const float place = tile.vregs.place(cell);
      return home == Home::spill ? store(place) : add({.purpose = Purpose::effect, .place = place});
    });
  }
}

}  // namespace tpusim::sim
