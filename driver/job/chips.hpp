// Chips by name, from files and with overrides. docs/jobs.md gives the format.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/chip.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

// Where a figure comes from.
struct Provenance {
  std::string basis;  // published, measured, derived, fitted or assumed
  std::string source;
};

struct ChipDescription {
  Chip figures;
  std::string description;
  std::string shipped;                                     // the shipped chip that it is, or derives from; "" if none
  std::map<std::string, Provenance, std::less<>> sources;  // by dotted key; overriding a figure drops its entry
};

std::vector<std::string> shipped_chip_names();
// Takes other spellings too: "TPU v5e", "v5litepod", "tpu7x". Refuses an unknown name.
const ChipDescription& shipped_chip(std::string_view name);

// `value` is a name, a file's path from `folder`, or an object as in a chip file.
ChipDescription read_chip(const Json& value, const std::filesystem::path& folder);
// Overrides one figure ("mxu.count"), several from an object ("mxu"), or the name.
void override_chip(ChipDescription& chip, const std::string& key, const Json& value);

// An integer if the figure is one. Refuses an unknown key.
Json figure_value(const ChipDescription& chip, std::string_view key);
// The keys whose figures differ from the shipped chip's; all of them if there is none.
std::vector<std::string> modified_figures(const ChipDescription& chip);

// The shortest value from which read_chip() gives the same figures: a name, or a base and overrides.
Json to_json(const ChipDescription& chip);
// A whole chip file, with every figure and source. Its base says which chip it derives from.
Json to_chip_file(const ChipDescription& chip);

}  // namespace tpusim::driver
