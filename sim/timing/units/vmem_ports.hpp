// VMEM's ports: `vmem.load_slots` loads and `vmem.store_slots` stores a cycle, each of one vreg.
//
//   access                                 for each vreg
//   plain                                  one slot
//   rows with a stride                     a slot for each set of rows that lie in different ones of the `vmem.banks`
//   an index in place of the row axis      a slot for each row, and an ALU operation to merge or split them
//   a masked store of a packed type        a load and a select as well, since the port masks only whole words
//
// A load waits `vmem.reload_cycles` after the region's earlier stores to its vreg, or to its buffer if the compiler
// cannot tell where in it they went.
#pragma once

#include <map>
#include <vector>

#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

// By buffer: whether a DMA writes to it.
std::vector<bool> find_fetched_buffers(const Stage& stage);

class VmemPorts {
 public:
  VmemPorts(Expansion& expansion, const std::vector<bool>& is_fetched)
      : expansion_(expansion), is_fetched_(is_fetched) {}

  void load(const Instruction& instruction);
  void store(const Instruction& instruction);

  // Notes an access that is not a vreg's, such as the scalar unit's to SMEM.
  void note_access(const View& view, OpId access) { buffers_[view.index].accesses.push_back(access); }
  // An operation that follows the region's accesses to the view's buffer so far.
  OpId after_accesses(const View& view);

 private:
  struct Store {
    const View* view = nullptr;
    Vregs stores;
  };
  struct BufferUse {
    std::vector<Store> stores;  // the latest last
    std::vector<OpId> accesses;
  };

  OpId after_all(std::span<const OpId> operations);

  Expansion& expansion_;
  const std::vector<bool>& is_fetched_;
  std::map<int, BufferUse> buffers_;
};

}  // namespace tpusim::sim
