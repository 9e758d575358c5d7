// A core's own memory: VMEM or SMEM. DMAs reach it through a socket, and the core through its load and store ports.
#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <vector>

#include "sim/machine/interfaces.hpp"

namespace tpusim::sim {

class LocalMemory : public sc_core::sc_module, public TileUnit {
 public:
  tlm_utils::simple_target_socket<LocalMemory> socket{"socket"};

  LocalMemory(const sc_core::sc_module_name& name, Space space);

  // Fills the stage's buffers with the mark of uninitialised data.
  void launch(const Launch& launch);
  void release() { buffers_.clear(); }

  void execute(const Launch& launch, const Instruction& instruction, Registers& registers) override;
  // One end of a DMA.
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  [[nodiscard]] int32_t read_integer(const Place& place) const;
  // The same for an element of type i32.
  [[nodiscard]] int32_t read_word(const Corners& element) const {
    int32_t word = 0;
    std::memcpy(&word, &buffers_[element.view->index].bytes[element.first * sizeof word], sizeof word);
    return word;
  }
  void write_integer(const Place& place, int32_t value);

 private:
  Tile load(const Place& place, Registers& registers) const;

  Space space_;
  std::vector<Tensor> buffers_;  // empty where the values are not needed
};

}  // namespace tpusim::sim
