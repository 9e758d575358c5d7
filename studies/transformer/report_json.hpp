// A model's report as a document. docs/models.md gives the keys.
#pragma once

#include "studies/transformer/report.hpp"
#include "support/json.hpp"

namespace tpusim::transformer {

Json to_json(const ModelReport& report);

}  // namespace tpusim::transformer
