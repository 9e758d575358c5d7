// What a config.json says, or fails to say, that an estimate does not follow.
#pragma once

#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::transformer {

// One sentence for each key that changes the work and is not modelled, and for each main size that is absent.
std::vector<std::string> caveats_of(const Json& config, bool trains);

// The keys of a config that an estimate reads or remarks on. Others do not change the work.
std::vector<std::string> keys_that_count(const Json& config);

}  // namespace tpusim::transformer
