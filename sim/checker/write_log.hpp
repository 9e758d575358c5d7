// Which parts of one HBM tensor have been written, and by whom. It counts in bits, since views may differ in width.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "sim/state/place.hpp"

namespace tpusim::sim {

struct Writer {
  const Stage* stage = nullptr;
  int core = 0;
  bool is_final = false;  // a block's write-back, in a stage that never reads the tensor
  Cycles when = 0;

  // Nothing orders two cores, and a block that is written back again has lost what it held.
  [[nodiscard]] bool conflicts(const Writer& other) const {
    return stage == other.stage && (core != other.core || (is_final && other.is_final));
  }
};

class WriteLog {
 public:
  // Returns an earlier writer of some part of the place that conflicts with this one.
  std::optional<Writer> add(const Place& place, const Writer& writer);

  [[nodiscard]] int64_t written_bits() const { return written_; }
  // In row-major order.
  int64_t first_unwritten_bit();

 private:
  static constexpr int page_blocks = 16;
  // Of consecutive blocks. One that is not written yet has no stage.
  using Page = std::array<Writer, page_blocks>;
  struct Span {
    int64_t end = 0;
    Writer writer;
  };

  [[nodiscard]] bool is_on_lattice(const Place& place) const;
  void turn_blocks_into_spans();
  std::optional<Writer> paint(const Place& place, const Writer& writer);
  void split_at(int64_t bit);

  // Aligned blocks of one shape are equal or disjoint, so one entry each will do. After any other write, there is an
  // entry for each contiguous span, keyed by its first bit.
  const View* lattice_ = nullptr;
  std::unordered_map<int64_t, Page> pages_;
  std::map<int64_t, Span> spans_;
  int64_t written_ = 0;
};

}  // namespace tpusim::sim
