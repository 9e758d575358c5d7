// Works out what a run's outputs should be while it runs, if there is a thread to spare, and otherwise after it.
#pragma once

#include <mutex>

#include "driver/verify/expectations.hpp"
#include "support/progress.hpp"
#include "support/threads.hpp"

namespace tpusim::driver {

class Forecast {
 public:
  // `compiled`, and the inputs in `hbm` that the kernel only reads, must outlive it. It copies the other inputs.
  Forecast(const CompiledJob& compiled, const Tensors& hbm);
  // Stops the work, as after a fault in the kernel.
  ~Forecast();

  // As they were before the run.
  [[nodiscard]] const reference::Inputs& inputs() const { return inputs_; }
  // Waits for the rest, and helps with it. Whatever the reference refuses is thrown only now.
  Expectations finish(Phase& phase);

  // How far finish() advances its phase.
  static constexpr int64_t steps = 1000;

 private:
  void note_progress(double share);

  Tensors copies_;
  reference::Inputs inputs_;
  Expectations expectations_;

  std::mutex mutex_;  // for the next four
  Phase* phase_ = nullptr;
  double unshown_share_ = 0;  // of the work, done before there was a phase
  int64_t shown_steps_ = 0;
  bool is_abandoned_ = false;

  ParallelLoop work_;  // last, since it uses the others as soon and as long as it exists
};

}  // namespace tpusim::driver
