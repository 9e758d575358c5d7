// A view that is decoded once, so that finding where it lies takes a multiplication for each of its run-time indices.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/state/place.hpp"

namespace tpusim::sim {

// The last start at which the view's whole range fits along the axis. Negative if there is none.
int64_t last_start(const View& view, int axis);
// Whether any of its sizes is only known at run time.
bool has_counts(const View& view);

class Locator {
 public:
  // Empty if the view has counts, or can never be inside its buffer. The view must outlive the locator.
  static std::optional<Locator> of(const View& view);

  // Returns false unless all of the view is inside its buffer.
  bool find(const int32_t* scalars, Corners& found) const {
    int64_t first = first_;
    for (int i = 0; i < term_count_; ++i) {
      const Term& term = terms_[i];
      const uint32_t start = static_cast<uint32_t>(scalars[term.scalar]) + term.offset;  // huge if negative
      if (start > term.last_start) [[unlikely]]
        return false;
      first += start * term.stride;
    }
    found = {view_, first, first + reach_};
    return true;
  }

 private:
  struct Term {
    int scalar = 0;
    uint32_t offset = 0;
    uint32_t last_start = 0;
    int64_t stride = 0;
  };

  const View* view_ = nullptr;
  int64_t first_ = 0;  // the part of the first element's index that is constant
  int64_t reach_ = 0;  // from the first element to the last
  int term_count_ = 0;
  std::array<Term, max_rank> terms_;
};

}  // namespace tpusim::sim
