#include "cli/text/settings.hpp"

#include <fmt/core.h>

#include "driver/job/settings.hpp"

namespace tpusim::cli {

std::string setting_text(const Setting& value) {
  const auto* const fraction = std::get_if<double>(&value);
  return fraction != nullptr ? fmt::format("{:.6g}", *fraction) : driver::to_string(value);
}

}  // namespace tpusim::cli
