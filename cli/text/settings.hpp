// A kernel's settings, for the terminal.
#pragma once

#include <string>
#include <variant>

#include "isa/settings.hpp"

namespace tpusim::cli {

// Text has no quotes, and a fraction has six figures.
std::string setting_text(const Setting& value);

// "block_q=512 block_kv=1024", from pairs of key and setting. Those that are None are left out.
template <typename Pairs>
std::string settings_text(const Pairs& settings) {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (!std::holds_alternative<std::monostate>(value))
      text += (text.empty() ? "" : " ") + key + "=" + setting_text(value);
  }
  return text;
}

}  // namespace tpusim::cli
