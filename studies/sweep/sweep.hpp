// Whole sweeps, from what to vary to a ranking.
#pragma once

#include <string>

#include "driver/job/job.hpp"
#include "driver/run/run.hpp"
#include "studies/sweep/evaluator.hpp"
#include "studies/sweep/ranking.hpp"
#include "studies/transformer/model_job.hpp"

namespace tpusim::sweep {

// The job's `sweep`, and the kernel's tiling candidates if it has none or asks to `tune`. No values are computed.
Ranking sweep_job(const driver::Job& job, const Options& options);
// Runs the best point of that ranking with values, which may take far longer than the sweep. The point gets the new
// report, or else the ranking gets a verification_error. An interruption leaves the ranking as it is.
void verify_best(Ranking& ranking, const driver::Job& job, const Options& options);

// The model file's `sweep`.
Ranking sweep_model(const transformer::ModelFile& file, const Options& options);

// Ranks {"points": [{"values": ..., "result": ...}], "group_by": [...]}, which were timed elsewhere.
Ranking rank_timed(const Json& timed, const std::string& name);

}  // namespace tpusim::sweep
