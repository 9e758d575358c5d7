// A kernel's dimensions, parameters and tiling, as JSON spells them.
#pragma once

#include <string>
#include <string_view>

#include "isa/settings.hpp"
#include "isa/type.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

// A whole number becomes an integer, and a data type gets its usual name. `what` names the value for messages.
Setting as_setting(const Json& value, std::string_view what);

Json to_json(const Setting& setting);
Json to_json(const Settings& settings);
// As a job file spells it, but text has no quotes.
std::string to_string(const Setting& setting);
using tpusim::to_string;

}  // namespace tpusim::driver
