#include "support/progress.hpp"

#include <string>
#include <vector>

#include "driver/report/report.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::driver {
namespace {

// Keeps each phase as it ended, and fails if one begins inside another.
class PhaseLog {
 public:
  Progress progress() {
    return [this](const PhaseState& phase) {
      if (phases_.empty() || phases_.back().has_ended) phases_.push_back(phase);
      if (phases_.back().activity != phase.activity) FAIL_CHECK(phase.activity << " is inside another phase");
      phases_.back() = phase;
    };
  }

  [[nodiscard]] PhaseState phase(const std::string& start) const {
    for (const PhaseState& phase : phases_) {
      if (phase.activity.starts_with(start)) return phase;
    }
    FAIL("no phase is " << start);
    return {};
  }

 private:
  std::vector<PhaseState> phases_;
};

TEST_CASE("each phase of a run is told, with its quicker way") {
  PhaseLog log;
  const Report report = report_of(testing::job_from(R"({"kernel": "matmul", "shape": {"m": 256, "k": 256, "n": 256},
      "tiling": {"block_m": 128, "block_k": 128, "block_n": 128}})"),
                                  {.progress = log.progress()});
  CHECK(log.phase("Compiling").has_ended);
  CHECK_THAT(log.phase("Making").quicker_way, says("--timing-only"));
  CHECK_THAT(log.phase("Simulating matmul").quicker_way, says("--timing-only"));
  CHECK(log.phase("Simulating matmul").total == report.grid_steps);
  CHECK(log.phase("Simulating matmul").done == report.grid_steps - 1);
  CHECK_THAT(log.phase("Verifying").quicker_way, says("--no-verify"));
}

}  // namespace
}  // namespace tpusim::driver
