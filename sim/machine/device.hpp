// One chip: its cores, and the HBM that they share.
#pragma once

#include <array>

#include "sim/machine/compute_unit.hpp"
#include "sim/machine/hbm.hpp"
#include "sim/machine/scalar_core.hpp"

namespace tpusim::sim {

struct TensorCore : sc_core::sc_module {
  ScalarCore scalar_core;
  DmaEngine dma;
  Semaphores semaphores{"semaphores"};
  ComputeUnit mxu{"mxu"};
  ComputeUnit vpu{"vpu"};
  ComputeUnit eup{"eup"};
  ComputeUnit xlu{"xlu"};
  LocalMemory vmem{"vmem", Space::vmem};
  LocalMemory smem{"smem", Space::smem};

  TensorCore(const sc_core::sc_module_name& name, int number);

  // Sets up all but the scalar core, which starts at once when it is launched.
  void prepare(Launch& launch);
};

// It has as many cores as any chip. A stage leaves idle those that it does not use.
struct Device : sc_core::sc_module {
  Hbm hbm;
  std::array<TensorCore, max_cores> cores;

  Device(const sc_core::sc_module_name& name, int chip);

  // Makes it the engine's next chip.
  void join(RemoteEngine& remote);
};

}  // namespace tpusim::sim
