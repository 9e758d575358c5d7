// The report of a model's step. docs/models.md defines its fields.
#pragma once

#include <vector>

#include "studies/transformer/estimate.hpp"
#include "support/json.hpp"

namespace tpusim::transformer {

Json make_report(const ModelJob& job, const std::vector<Estimate>& estimates);

}  // namespace tpusim::transformer
