// The scalar core runs the program. It does the scalar work itself, starts DMAs, and hands tile instructions to their
// units. Its time advances a region at a time and runs ahead of SystemC's, which catches up when it waits for a DMA.
#pragma once

#include "sim/checker/deadlock.hpp"
#include "sim/machine/dma_engine.hpp"
#include "sim/machine/hbm.hpp"
#include "sim/machine/local_memory.hpp"
#include "sim/machine/monitor.hpp"
#include "sim/machine/remote_engine.hpp"
#include "sim/machine/repeats/recorder.hpp"

namespace tpusim::sim {

class ScalarCore : public sc_core::sc_module {
 public:
  sc_core::sc_port<TileUnit> mxu{"mxu"};
  sc_core::sc_port<TileUnit> vpu{"vpu"};
  sc_core::sc_port<TileUnit> eup{"eup"};
  sc_core::sc_port<TileUnit> xlu{"xlu"};
  sc_core::sc_port<TileUnit> vmem{"vmem"};
  sc_core::sc_port<LocalMemory> smem{"smem"};
  sc_core::sc_port<DmaEngine> dma{"dma"};
  sc_core::sc_port<Semaphores> semaphores{"semaphores"};
  sc_core::sc_port<RemoteEngine> remote{"remote"};
  sc_core::sc_port<Hbm> hbm{"hbm"};  // which a lone core drives while it waits

  SC_HAS_PROCESS(ScalarCore);
  ScalarCore(const sc_core::sc_module_name& name, int core);

  void launch(Launch& launch);
  [[nodiscard]] const Moment& moment() const { return at_; }
  // What it is blocked on, if it is.
  [[nodiscard]] std::optional<StuckCore> waiting() const;

 private:
  void main();
  void run_stage();
  // Returns the next region.
  int run_region(int region);
  int end_region(int number);
  TileUnit& unit_of(const Instruction& instruction);

  void perform(const Decoded& decoded);
  template <Opcode opcode>
  void perform_as(const Decoded& decoded);
  bool load_scalar_quickly(const Decoded& load);
  void check_access(const Decoded& access);
  void execute(const Instruction& instruction);
  void execute_tile(const Instruction& instruction);
  void begin_step(const Instruction& instruction);
  void print_line(const Instruction& instruction);

  // These are in scalar_core_transfers.cpp.
  // The quick ones take decoded views. They return false, having done nothing, at anything out of the ordinary.
  bool fetch_quickly(const Decoded& dma_instruction);
  bool wait_quickly(const Decoded& wait);
  void start_dma(const Instruction& instruction);
  void start_remote_dma(const Instruction& instruction);
  void use_semaphore(const Instruction& instruction);
  void take(const Counter& counter, int64_t amount);
  void await(int semaphore, int64_t amount);
  [[nodiscard]] Counter locate_counter(const Operand& view, int core, std::string_view action) const;
  // Of an instruction whose last two operands are a chip and one of its cores.
  [[nodiscard]] int target_core(const Instruction& instruction) const;
  [[nodiscard]] int64_t signal_count(const Instruction& instruction) const;

  // These are in scalar_core_repeats.cpp. Call the first at the start of a step; it returns whether it replayed any.
  bool repeat_steps();
  void replay(const Recording& recording);
  void replay_copy(int semaphore, Cycles when);

  Launch* launch_ = nullptr;
  Tally* tally_ = nullptr;
  int64_t loops_ = 0;
  sc_core::sc_event launched_;
  Registers registers_;
  Moment at_;
  const Counter* awaited_ = nullptr;
  int64_t awaited_amount_ = 0;
  Monitor monitor_{at_};
  Recorder recorder_;
};

}  // namespace tpusim::sim
