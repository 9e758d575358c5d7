// Remembers which grid step wrote each part of each output, to explain a wrong element.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::traces {

struct GridStep {
  int stage = 0;
  std::vector<int32_t> indices;  // empty before the first step
  int chip = 0;
};

class WriterListener final : public sim::Listener {
 public:
  // The program must outlive the listener.
  explicit WriterListener(const Program& program) : program_(program) {}

  // The step that started the last DMA into an element of Program::tensors[tensor], on the first chip that holds
  // it from `first_chip` on.
  [[nodiscard]] std::optional<GridStep> writer_of(int tensor, std::span<const int64_t> index, int first_chip = 0) const;

  void stage_began(int stage, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void transfer_issued(const sim::Transfer& transfer) override;

 private:
  struct Write {
    int tensor = 0;
    int instruction = 0;
    sim::Box box;
    GridStep step;
  };

  const Program& program_;
  std::vector<GridStep> steps_;  // by core
  std::vector<Write> writes_;
};

}  // namespace tpusim::traces
