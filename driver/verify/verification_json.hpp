// A report's `verification`, written and read back. docs/report.md gives its fields.
#pragma once

#include "driver/verify/verification.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

Json to_json(const Verification& verification);
// Reads what any release wrote. Throws a Json::exception if a released field is missing.
Verification read_verification(const Json& object);

}  // namespace tpusim::driver
