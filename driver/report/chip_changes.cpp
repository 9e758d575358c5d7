#include "driver/report/chip_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "support/json_list.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

std::vector<std::string> overridden_keys(const ChipDescription& chip) {
  return chip.shipped.empty() ? std::vector<std::string>() : modified_figures(chip);
}

}  // namespace

std::string label_of(const ChipDescription& chip) {
  const bool passes_for_shipped = chip.figures.name == chip.shipped && !modified_figures(chip).empty();
  return (passes_for_shipped ? "modified " : "") + chip.figures.name;
}

Json overrides_json(const ChipDescription& chip) {
  return json_list(overridden_keys(chip), [&](const std::string& key) -> Json {
    return {
        {"key", key}, {"value", figure_value(chip, key)}, {"shipped", figure_value(shipped_chip(chip.shipped), key)}};
  });
}

std::optional<Note> note_on_overrides(const ChipDescription& chip) {
  constexpr size_t most_named = 6;  // a calibrated chip has a dozen
  const std::vector<std::string> keys = overridden_keys(chip);
  if (keys.empty()) return std::nullopt;
  std::vector<std::string> changes;
  for (size_t i = 0; i < std::min(keys.size(), most_named); ++i) {
    const ChipFigure& figure = chip_figure(keys[i]);
    changes.push_back(fmt::format("{} is {:g} (not {:g})", keys[i], figure.get(chip.figures),
                                  figure.get(shipped_chip(chip.shipped).figures)));
  }
  if (keys.size() > most_named) changes.push_back(fmt::format("and {} more", keys.size() - most_named));
  return Note{"modified_chip", Note::Level::info, fmt::format("Changed from {}: {}", chip.shipped, join(changes))};
}

}  // namespace tpusim::driver
