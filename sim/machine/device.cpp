#include "sim/machine/device.hpp"

#include <algorithm>
#include <array>

#include "sim/interconnect/network.hpp"
#include "sim/machine/compute_unit.hpp"
#include "sim/machine/hbm.hpp"
#include "sim/machine/scalar_core.hpp"

// The SystemC library refers to this, though the program has its own main(). A program may define its own.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char* /*argv*/[]) { return 0; }  // NOLINT(*-avoid-c-arrays)

namespace tpusim::sim {
namespace {

struct TensorCore : sc_core::sc_module {
  ScalarCore scalar_core;
  DmaEngine dma;
  ComputeUnit mxu{"mxu"};
  ComputeUnit vpu{"vpu"};
  ComputeUnit eup{"eup"};
  ComputeUnit xlu{"xlu"};
  LocalMemory vmem{"vmem", Space::vmem};
  LocalMemory smem{"smem", Space::smem};

  TensorCore(const sc_core::sc_module_name& name, int number)
      : sc_module(name), scalar_core("scalar_core", number), dma("dma", number) {
    scalar_core.mxu(mxu);
    scalar_core.vpu(vpu);
    scalar_core.eup(eup);
    scalar_core.xlu(xlu);
    scalar_core.vmem(vmem);
    scalar_core.smem(smem);
    scalar_core.dma(dma);
    dma.vmem(vmem.socket);
    dma.smem(smem.socket);
  }

  void launch(Launch& launch) {
    vmem.launch(launch);
    smem.launch(launch);
    dma.launch(launch);
  }
};

// It has as many cores as any chip. A stage leaves idle those that it does not use.
struct Device : sc_core::sc_module {
  Hbm hbm{"hbm"};
  Network network{"network"};
  std::array<TensorCore, max_cores> cores{{{"core_0", 0}, {"core_1", 1}}};

  explicit Device(const sc_core::sc_module_name& name) : sc_module(name) {
    for (TensorCore& core : cores) core.dma.hbm(hbm.socket);
  }
};

Device& elaborated_device() {
  // Never destroyed: SystemC cannot take a model apart.
  static Device* const device = [] {
    auto* built = new Device("tpu");
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    return built;
  }();
  return *device;
}

}  // namespace

Network& elaborated_network() { return elaborated_device().network; }

Cycles run_on_device(Run& run, int stage, Cycles start) {
  Device& device = elaborated_device();
  Launch launch(run, run.program.stages[stage], start);
  launch.time_origin = current_cycle(launch) - start;
  const std::span cores = std::span(device.cores).first(launch.stage.cores);
  device.hbm.launch(launch);
  for (TensorCore& core : cores) core.launch(launch);

  const Footprint& space = run.schedule.footprints[stage];
  run.tell(&Listener::vmem_allocated, space.declared_bytes, space.spill_bytes, start);
  run.tell(&Listener::stage_began, stage, start);
  for (TensorCore& core : cores) core.scalar_core.launch(launch);
  sc_core::sc_start();  // until no event is left
  for (TensorCore& core : cores) core.vmem.release();

  const auto last = std::ranges::max_element(cores, {}, [](const TensorCore& core) { return core.scalar_core.now(); });
  const Cycles end = last->scalar_core.now();
  if (!run.failure) run.tell(&Listener::stage_ended, stage, static_cast<int>(last - cores.begin()), end);
  if (run.failure) std::rethrow_exception(run.failure);
  return end;
}

}  // namespace tpusim::sim
