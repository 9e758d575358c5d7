#include "isa/analysis/liveness.hpp"

#include "isa/analysis/regions.hpp"
#include "isa/operands.hpp"

namespace tpusim {

std::vector<Lifetime> find_lifetimes(const Stage& stage) {
  std::vector<Lifetime> lifetimes(stage.tile_types.size());
  for (const Region& region : find_regions(stage)) {
    for (int position = region.first; position < region.end; ++position) {
      const auto mention = [&](bool is_write) {
        return Overloaded{[](ScalarRegister) {},
                          [&, is_write](TileRegister tile) {
                            Lifetime& life = lifetimes[tile.id];
                            life.is_local = life.is_local && (is_write ? life.first < 0 : life.first >= region.first);
                            if (life.first < 0) life.first = position;
                            life.last = position;
                          }};
      };
      for_each_read(stage.code[position], mention(false));
      for_result(stage.code[position], mention(true));
    }
  }
  return lifetimes;
}

}  // namespace tpusim
