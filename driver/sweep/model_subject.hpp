// A model file as the subject of a sweep.
#pragma once

#include "driver/model/model_job.hpp"
#include "driver/sweep/subject.hpp"

namespace tpusim::driver::sweep {

// The file with each of a point's values set.
model::ModelFile model_at(model::ModelFile file, const Json& values);

Criteria model_criteria();
// It refers to the file.
Subject model_subject(const model::ModelFile& file);

}  // namespace tpusim::driver::sweep
