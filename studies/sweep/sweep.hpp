// Whole sweeps, from what to vary to the document that docs/sweeps.md describes.
#pragma once

#include <string>
#include <vector>

#include "driver/job/job.hpp"
#include "studies/sweep/axes.hpp"
#include "studies/sweep/evaluator.hpp"
#include "studies/transformer/model_job.hpp"

namespace tpusim::sweep {

// Every point of the axes' product, for any subject.
Json sweep_product(const Subject& subject, const std::vector<Axis>& axes, const Options& options);

// The job's `sweep`, and the kernel's tiling candidates if it has none or asks to `tune`.
Json sweep_job(const driver::Job& job, const Options& options);

// The model file's `sweep`.
Json sweep_model(const transformer::ModelFile& file, const Options& options);

// Ranks {"points": [{"values": ..., "result": ...}]}, which were timed elsewhere, as one group.
Json rank_timed(const Json& timed, const std::string& name);
Criteria one_group_criteria();

}  // namespace tpusim::sweep
