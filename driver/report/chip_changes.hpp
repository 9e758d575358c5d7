// How a chip differs from the shipped one that it derives from, as reports say it.
#pragma once

#include <optional>
#include <string>

#include "driver/job/chips.hpp"
#include "driver/report/note.hpp"

namespace tpusim::driver {

// "v5e", or "modified v5e" if it kept the name and not the figures.
std::string label_of(const ChipDescription& chip);

// A list of {key, value, shipped}. It is empty for a chip that derives from none.
Json overrides_json(const ChipDescription& chip);
// The overridden figures in words, if there are any.
std::optional<Note> note_on_overrides(const ChipDescription& chip);

}  // namespace tpusim::driver
