// The scalar core runs the program. It does the scalar work itself, starts DMAs, and hands tile instructions to their
// units. Its time advances a region at a time and runs ahead of SystemC's, which catches up when it waits for a DMA.
#pragma once

#include "sim/machine/dma_engine.hpp"
#include "sim/machine/local_memory.hpp"
#include "sim/machine/monitor.hpp"

namespace tpusim::sim {

class ScalarCore : public sc_core::sc_module {
 public:
  sc_core::sc_port<TileUnit> mxu{"mxu"};
  sc_core::sc_port<TileUnit> vpu{"vpu"};
  sc_core::sc_port<TileUnit> eup{"eup"};
  sc_core::sc_port<TileUnit> xlu{"xlu"};
  sc_core::sc_port<TileUnit> vmem{"vmem"};
  sc_core::sc_port<LocalMemory> smem{"smem"};
  sc_core::sc_port<DmaPort> dma{"dma"};

  SC_HAS_PROCESS(ScalarCore);
  ScalarCore(const sc_core::sc_module_name& name, int core);

  void launch(Launch& launch);
  [[nodiscard]] Cycles now() const { return at_.now; }

 private:
  void main();
  void run_stage();
  // Returns the next region.
  int run_region(int region);
  TileUnit& unit_of(const Instruction& instruction);

  void execute(const Instruction& instruction);
  void execute_tile(const Instruction& instruction);
  void begin_step(const Instruction& instruction);
  void start_dma(const Instruction& instruction);
  void wait_for_dma(const Instruction& instruction);
  void print_line(const Instruction& instruction);
  Place locate_inside(const Operand& view, std::string_view action) const;

  Launch* launch_ = nullptr;
  sc_core::sc_event launched_;
  Registers registers_;
  Moment at_;
  Monitor monitor_{at_};
};

}  // namespace tpusim::sim
