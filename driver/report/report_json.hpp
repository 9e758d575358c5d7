// A report as a document, and back. docs/report.md gives the keys.
#pragma once

#include <string>

#include "driver/report/report.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

Json to_json(const Report& report);

// Reads what any release wrote. Refuses a document that is not a whole report; `name` names it in messages.
Report read_report(const Json& document, const std::string& name);

// A saved report with nothing changed, but with the words that its release did not write yet: the headline, verdicts,
// notes and labels. Refuses what read_report() does.
Json with_words(Json document, const std::string& name);

// An entry of `warning_details`.
Json to_json(const Warning& warning);

}  // namespace tpusim::driver
