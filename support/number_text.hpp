// Numbers as people type them.
#pragma once

#include <optional>
#include <string_view>

#include "support/json_fwd.hpp"

namespace tpusim {

// Takes a JSON number, also with underscores between its digits. A size may end in k or K for 1024, or M for 1024 k:
// "8_192", "8k" and "1.5K". Gives nothing for other text, or for a size that is not whole.
std::optional<Json> parse_number(std::string_view text);

}  // namespace tpusim
