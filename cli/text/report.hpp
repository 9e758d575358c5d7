// A report, for the terminal. It works from the JSON alone, so a saved report reads the same.
#pragma once

#include <string>

#include "support/json.hpp"

namespace tpusim::cli {

std::string report_text(const Json& report);
// The part of it that says whether the outputs are right.
std::string verification_text(const Json& report);

// 1 if the outputs failed verification, which is then said on standard error. Else 0.
int exit_status_of(const Json& report);

// A unit or cause of the report, in words: "matrix units" for "mxu".
std::string label_of(const std::string& key);
// "v5e", or "modified v5e"
std::string chip_label(const Json& report);
// Text has no quotes, and a fraction six figures.
std::string setting_text(const Json& value);
// "block_q=512 block_kv=1024", without those that are null.
std::string settings_text(const Json& settings);

}  // namespace tpusim::cli
