// The scalar core runs the program. It does the scalar work itself, starts DMAs, and hands tile instructions to their
// units. Its time advances a region at a time and runs ahead of SystemC's, which catches up when it waits for a DMA.
#pragma once

#include <string>
#include <vector>

#include "sim/checker/races.hpp"
#include "sim/model/dma_engine.hpp"
#include "sim/model/local_memory.hpp"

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
  [[nodiscard]] Cycles now() const { return now_; }

 private:
  void main();
  void run_stage();
  // Returns the next region.
  int run_region(int region);
  const RegionTiming& timing_of(int region);
  TileUnit& unit_of(const Instruction& instruction);

  void execute(const Instruction& instruction);
  void execute_tile(const Instruction& instruction);
  void begin_step(const Instruction& instruction);
  void start_dma(const Instruction& instruction);
  void check_output(const Copy& copy, bool is_block, const std::byte* data);
  void wait_for_dma(const Instruction& instruction);
  void print(const Instruction& instruction);
  // Checks a load or store. Returns false for a place out of bounds that a lenient program may read.
  bool check_access(const Place& place, bool is_write);
  Place locate_inside(const Operand& view, std::string_view action) const;
  [[nodiscard]] std::string in_context(const std::string& message) const;

  int core_;
  Launch* launch_ = nullptr;
  sc_core::sc_event launched_;
  Registers registers_;
  RaceChecker races_;

  Cycles now_ = 0;
  int position_ = 0;
  const RegionTiming* region_ = nullptr;  // which began at `now_`; null between regions
  std::vector<int32_t> step_;
  int64_t regions_in_step_ = 0;
};

}  // namespace tpusim::sim
