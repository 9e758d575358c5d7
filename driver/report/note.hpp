// A remark that goes with a result. It is worded once, and the terminal and the viewer both show it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::driver {

struct Note {
  enum class Level : uint8_t { info, good, caution, bad };

  std::string kind;  // for programs to tell notes apart
  Level level = Level::info;
  std::string text;  // "Topic: remark" has its topic shown in the level's colour
};

// A document's `notes`.
Json to_json(const std::vector<Note>& notes);

}  // namespace tpusim::driver
