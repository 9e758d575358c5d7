#include "sim/machine/semaphores.hpp"

#include "support/error.hpp"

namespace tpusim::sim {

void Semaphores::launch(const Launch& launch) {
  constexpr int64_t max_semaphores = 1 << 20;
  first_of_buffer_.clear();
  int64_t count = 0;
  for (const Buffer& buffer : launch.stage.buffers) {
    first_of_buffer_.push_back(static_cast<int>(count));
    if (buffer.space == Space::semaphore) count += element_count(buffer.type.shape);
    if (count > max_semaphores) refuse("a stage may have {} semaphores; make {} smaller", max_semaphores, buffer.name);
  }
  semaphores_.assign(count, {});
}

void Semaphores::block(const Semaphore& semaphore, int64_t amount) {
  awaited_ = &semaphore;
  awaited_amount_ = amount;
  sc_core::wait(arrived_);
}

void Semaphores::give_up() {
  awaited_ = nullptr;
  arrived_.notify(sc_core::SC_ZERO_TIME);
}

}  // namespace tpusim::sim
