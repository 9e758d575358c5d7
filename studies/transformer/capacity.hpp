// Whether a step fits in HBM, and what would make it fit.
#pragma once

#include <vector>

#include "studies/transformer/layout.hpp"

namespace tpusim::transformer {

// The job's layouts, each with its loss in the fewest chunks that fit.
std::vector<Layout> chunked_layouts(const ModelJob& job);

// Throws ErrorKind::does_not_fit if no layout of the job fits, with what takes the space and what would make room.
void check_hbm_capacity(const ModelJob& job);

}  // namespace tpusim::transformer
