// The JSON type, by name only. Include <nlohmann/json.hpp> to use one.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace tpusim {

using Json = nlohmann::ordered_json;

}  // namespace tpusim
