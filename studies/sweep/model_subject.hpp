// A model file as the subject of a sweep.
#pragma once

#include "studies/sweep/subject.hpp"
#include "studies/transformer/model_job.hpp"

namespace tpusim::sweep {

// The file with each of a point's values set.
transformer::ModelFile model_at(transformer::ModelFile file, const Json& values);

Criteria model_criteria();
// It refers to the file.
Subject model_subject(const transformer::ModelFile& file);

}  // namespace tpusim::sweep
