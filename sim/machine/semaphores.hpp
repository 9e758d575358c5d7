// A core's semaphores. DMAs add their bytes to them, and any core of any chip can signal them. Only their own core
// takes.
#pragma once

#include <cstdint>
#include <systemc>
#include <vector>

#include "sim/machine/run.hpp"

namespace tpusim::sim {

class Semaphores : public sc_core::sc_module, public sc_core::sc_interface {
 public:
  // What added to a semaphore last.
  struct Arrival {
    int64_t transfer = 0;  // 0 for a signal
    int other_core = -1;   // that took part, if any did
  };

  explicit Semaphores(const sc_core::sc_module_name& name) : sc_module(name) {}

  void launch(const Launch& launch);

  [[nodiscard]] int number_of(const Corners& place) const {
    return first_of_buffer_[place.view->index] + static_cast<int>(place.first);
  }
  [[nodiscard]] const int64_t& held(int number) const { return semaphores_[number].held; }
  // What it will hold once the core's own DMAs have ended.
  [[nodiscard]] int64_t promised(int number) const { return semaphores_[number].promised; }

  void promise(int number, int64_t amount) { semaphores_[number].promised += amount; }
  void add(int number, int64_t amount, const Arrival& arrival) {
    Semaphore& semaphore = semaphores_[number];
    semaphore.held += amount;
    semaphore.last = arrival;
    if (awaited_ != &semaphore || semaphore.held < awaited_amount_) return;
    awaited_ = nullptr;
    arrived_.notify();
  }
  // Blocks the calling thread until the semaphore holds the amount, and takes it.
  Arrival take(int number, int64_t amount) {
    Semaphore& semaphore = semaphores_[number];
    if (semaphore.held < amount) block(semaphore, amount);
    semaphore.held -= amount;
    semaphore.promised -= amount;
    return semaphore.last;
  }
  // Ends a wait that nothing else will, once the run has failed.
  void give_up();

 private:
  struct Semaphore {
    int64_t held = 0;
    int64_t promised = 0;
    Arrival last;
  };

  void block(const Semaphore& semaphore, int64_t amount);

  std::vector<int> first_of_buffer_;
  std::vector<Semaphore> semaphores_;
  const Semaphore* awaited_ = nullptr;
  int64_t awaited_amount_ = 0;
  sc_core::sc_event arrived_;
};

}  // namespace tpusim::sim
