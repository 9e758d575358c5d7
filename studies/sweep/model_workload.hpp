// A model file, as what a sweep varies.
#pragma once

#include "studies/sweep/workload.hpp"
#include "studies/transformer/model_job.hpp"

namespace tpusim::sweep {

// The file with each of a point's values set.
transformer::ModelFile model_at(transformer::ModelFile file, const Json& values);

// The file must outlive the result.
Workload model_workload(const transformer::ModelFile& file, const std::vector<Json>& combinations);

}  // namespace tpusim::sweep
