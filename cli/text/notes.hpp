// A result's notes, for the terminal.
#pragma once

#include <string>
#include <vector>

#include "driver/report/note.hpp"

namespace tpusim::cli {

// Each starts a line.
std::string notes_text(const std::vector<driver::Note>& notes);

}  // namespace tpusim::cli
