// The report of a model's step. docs/models.md defines its fields.
#pragma once

#include <vector>

#include "driver/json.hpp"
#include "driver/model/estimate.hpp"

namespace tpusim::driver::model {

Json make_report(const ModelJob& job, const std::vector<Estimate>& estimates);

}  // namespace tpusim::driver::model
