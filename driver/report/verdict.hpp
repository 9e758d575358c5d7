// A report in words, for the terminal and the viewer alike.
#pragma once

#include <string>
#include <vector>

#include "driver/report/note.hpp"
#include "driver/report/report.hpp"

namespace tpusim::driver {

struct Verdict {
  std::string headline;  // "Bound by the matrix units"
  std::string evidence;  // these two are sentences
  std::string remedy;
};

Verdict verdict_on(const Report& report);
Verdict verdict_on(const StageReport& stage);

// "matmul on v5e: 130 µs, 67% of the bf16 peak, bound by HBM bandwidth"
std::string headline_of(const Report& report);

// Why nothing was verified, how far to trust the time, how the chip was changed, and what padding costs.
std::vector<Note> notes_on(const Report& report);

}  // namespace tpusim::driver
