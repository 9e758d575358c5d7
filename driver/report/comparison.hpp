// Two reports side by side. docs/report.md gives the document's keys.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/report/note.hpp"
#include "driver/report/report.hpp"

namespace tpusim::driver {

// A setting, or a figure of the chip, that the two runs both have, with different values.
struct Difference {
  std::string_view group;  // "chip", "shape", "params" or "tiling"
  std::string key;
  Setting a;
  Setting b;
};

// A figure by which runs are compared.
struct Measure {
  std::string_view key;
  std::string_view label;
  double (*of)(const Report&);
  std::string (*format)(double);
};

std::vector<Measure> compared_measures();

struct RunComparison {
  Report a;
  Report b;

  // "B is 1.25x as fast as A, but B is WRONG"
  [[nodiscard]] std::string headline() const;
  [[nodiscard]] std::vector<Difference> differences() const;
  // The notes on each run. One that is not on both says whose it is.
  [[nodiscard]] std::vector<Note> notes() const;
};

// `a` and `b` are the reports as documents, since a saved one may hold more than a Report does.
Json to_json(const RunComparison& comparison, Json a, Json b);

}  // namespace tpusim::driver
