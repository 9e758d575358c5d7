// What verifying a run found. docs/verification.md explains the method.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tpusim::driver {

struct Comparison {
  bool passed = true;
  double relative_l2_error = 0;
  double max_abs_error = 0;
  int64_t compared = 0;
  int64_t skipped = 0;     // where the expected value is NaN
  int64_t not_finite = 0;  // where a finite value is expected; the errors leave these out
  int64_t wrong = 0;
  // The largest error of an element, a row or a whole output, as a share of what it was allowed.
  double bound_used = 0;
};

// Adds a part to the comparison of a whole.
inline void include(Comparison& whole, const Comparison& part) {
  whole.passed = whole.passed && part.passed;
  whole.relative_l2_error = std::max(whole.relative_l2_error, part.relative_l2_error);
  whole.max_abs_error = std::max(whole.max_abs_error, part.max_abs_error);
  whole.compared += part.compared;
  whole.skipped += part.skipped;
  whole.not_finite += part.not_finite;
  whole.wrong += part.wrong;
  whole.bound_used = std::max(whole.bound_used, part.bound_used);
}

// The first and the last index of a stretch of one axis.
using IndexRange = std::array<int64_t, 2>;

struct OutputComparison : Comparison {
  std::string name;
  std::vector<std::vector<IndexRange>> wrong_ranges;  // for each axis, if it failed
};

// The grid step that wrote an element.
struct Writer {
  std::string stage;
  std::vector<std::pair<std::string, int64_t>> step;  // each axis's name and index
};

struct Mismatch {
  std::string output;
  std::vector<int64_t> index;
  double got = 0;
  double expected = 0;
  double roundings = 0;  // its error, in the unit that its bounds use
  std::optional<Writer> writer;
};

struct Verification : Comparison {
  std::string reference;  // "" if only files were compared with
  double tolerance = 0;   // the relative L2 error that the job or the number formats allow
  std::vector<OutputComparison> outputs;
  std::vector<Mismatch> worst;          // of the outputs that failed, the worst first
  std::vector<std::string> unverified;  // the outputs that nothing was expected of

  std::string text;                   // the verdict, which starts with "Verified" or "WRONG"
  std::string checked;                // what was compared, how closely, and on which inputs
  std::vector<std::string> patterns;  // what the wrong elements have in common
};

}  // namespace tpusim::driver
