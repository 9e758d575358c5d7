// The verification of one run: what it keeps before the simulation, and what it concludes after.
#pragma once

#include "driver/job/compiled_job.hpp"
#include "driver/verify/verify.hpp"
#include "support/progress.hpp"
#include "traces/writers.hpp"

namespace tpusim::driver {

// Whether the job has a reference or expected outputs.
bool can_verify(const Job& job);

class Verifier {
 public:
  // `compiled` must outlive the verifier. `hbm` holds the inputs before the run.
  Verifier(const CompiledJob& compiled, const Tensors& hbm);

  // The simulation must tell it its events.
  sim::Listener& listener() { return writers_; }
  // `hbm` is what the run left there, less the outputs.
  Verification finish(Tensors hbm, const Tensors& outputs, const Progress& progress);

 private:
  const CompiledJob& compiled_;
  Tensors inputs_;  // until the run ends, just those that it overwrites
  traces::WriterListener writers_;
};

}  // namespace tpusim::driver
