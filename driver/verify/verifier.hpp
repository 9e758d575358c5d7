// The verification of one run: what it keeps before the simulation, and what it concludes after.
#pragma once

#include "driver/job/compiled_job.hpp"
#include "driver/verify/expectations.hpp"
#include "driver/verify/forecast.hpp"
#include "driver/verify/verification.hpp"
#include "support/progress.hpp"
#include "traces/writers.hpp"

namespace tpusim::driver {

// Whether the job has a reference or expected outputs.
bool can_verify(const Job& job);

class Verifier {
 public:
  // `compiled` must outlive the verifier. `hbm` holds the inputs before the run, and receives the reference's probes.
  // The reference reads it during the run, so it must outlive the verifier too.
  Verifier(const CompiledJob& compiled, Tensors& hbm, const Progress& progress);

  // Add this to the simulation's listeners, so that a wrong element can be traced to its grid step.
  sim::Listener& listener() { return writers_; }
  Verification finish(const Tensors& outputs, const Progress& progress);

 private:
  void explain(const std::string& name, int chip, const Tensor& output, const Expectation& expectation,
               const Judge& judge, Verification& verification) const;
  // What the reference would have to do wrong to give these rows. "" if no likely mistake does.
  [[nodiscard]] std::string matching_mistake(const std::string& name, const Judge& judge,
                                             const std::vector<int64_t>& rows) const;

  const CompiledJob& compiled_;
  const Tensors& hbm_;
  bool was_probed_;
  Forecast forecast_;
  traces::WriterListener writers_;
};

}  // namespace tpusim::driver
