#include "sim/machine/device.hpp"

namespace tpusim::sim {

TensorCore::TensorCore(const sc_core::sc_module_name& name, int number)
    : sc_module(name), scalar_core("scalar_core", number), dma("dma", number) {
  scalar_core.mxu(mxu);
  scalar_core.vpu(vpu);
  scalar_core.eup(eup);
  scalar_core.xlu(xlu);
  scalar_core.vmem(vmem);
  scalar_core.smem(smem);
  scalar_core.dma(dma);
  scalar_core.semaphores(semaphores);
  dma.vmem(vmem.socket);
  dma.smem(smem.socket);
  dma.semaphores(semaphores);
}

void TensorCore::prepare(Launch& launch) {
  vmem.launch(launch);
  smem.launch(launch);
  dma.launch(launch);
  semaphores.launch(launch);
}

Device::Device(const sc_core::sc_module_name& name, int chip)
    : sc_module(name), hbm("hbm", chip), cores{{{"core_0", core_number(chip, 0)}, {"core_1", core_number(chip, 1)}}} {
  for (TensorCore& core : cores) {
    core.dma.hbm(hbm.socket);
    core.scalar_core.hbm(hbm);
  }
}

void Device::join(RemoteEngine& remote) {
  remote.hbm(hbm.socket);
  for (TensorCore& core : cores) {
    core.scalar_core.remote(remote);
    remote.vmem(core.vmem);
    remote.smem(core.smem);
    remote.semaphores(core.semaphores);
  }
}

}  // namespace tpusim::sim
