// Which of a stage's semaphores and memories other cores can reach, as far as its code shows.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim::sim {

class Sharing {
 public:
  Sharing(const Program& program, const Stage& stage);

  [[nodiscard]] bool any() const { return any_; }
  // Whether a remote DMA or a signal uses the semaphore.
  [[nodiscard]] bool is_shared(const View& semaphore) const { return is_shared_[semaphore.index]; }
  // Of a semaphore: whether it is shared, or a DMA that it counts touches watched memory.
  [[nodiscard]] bool is_followed(const View& semaphore) const { return is_followed_[semaphore.index]; }
  // Of a buffer or tensor: whether it can change, and a DMA on a shared semaphore touches it.
  [[nodiscard]] bool is_watched(const View& view) const { return is_watched_[memory_of(view)]; }
  // Where remote DMAs may write in VMEM and SMEM.
  [[nodiscard]] const std::vector<const View*>& inboxes() const { return inboxes_; }
  // Numbers the buffers, and then the tensors.
  [[nodiscard]] size_t memory_of(const View& view) const {
    return view.index + (view.space == Space::hbm ? is_shared_.size() : 0);
  }

 private:
  void note_shared(const Instruction& instruction);

  bool any_ = false;
  std::vector<bool> is_shared_;
  std::vector<bool> is_followed_;
  std::vector<bool> is_watched_;
  std::vector<const View*> inboxes_;
};

}  // namespace tpusim::sim
