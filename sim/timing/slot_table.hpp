// The reservation table of one kind of issue slot.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "isa/chip.hpp"

namespace tpusim::sim {

// Slots follow each other at a fixed rate, which may be less than one a cycle. Each is one bit.
class SlotTable {
 public:
  explicit SlotTable(double slots_per_cycle = 1) : rate_(slots_per_cycle), period_(1 / slots_per_cycle) {}

  [[nodiscard]] double period() const { return period_; }

  // Reserves the first free slot from `earliest` on, which may be a gap before later reservations. Returns its cycle.
  [[gnu::always_inline]] Cycles take(Cycles earliest) {
    constexpr double rounding = 1e-6;
    const size_t slot =
        first_free(static_cast<size_t>(static_cast<Cycles>(static_cast<double>(earliest) * rate_ + (1 - rounding))));
    const size_t word = slot / bits;
    if (word >= taken_.size()) grow(word);
    taken_[word] |= uint64_t{1} << slot % bits;
    if (taken_[word] == all) full_[word / bits] |= uint64_t{1} << word % bits;
    return std::max(earliest, static_cast<Cycles>(static_cast<double>(static_cast<Cycles>(slot)) * period_ + rounding));
  }

 private:
  static constexpr size_t bits = 64;
  static constexpr uint64_t all = ~uint64_t{0};

  [[gnu::noinline]] void grow(size_t word) {
    full_.resize(2 * (word / bits + 1));
    taken_.resize(full_.size() * bits);
  }

  // The first clear bit from `from` on within its word; else the start of the next word.
  static size_t scan(const std::vector<uint64_t>& words, size_t from) {
    return from / bits >= words.size() ? from : from + std::countr_one(words[from / bits] >> from % bits);
  }

  [[nodiscard]] size_t first_free(size_t from) const {
    const size_t slot = scan(taken_, from);
    if (slot / bits == from / bits) return slot;
    size_t word = slot / bits;
    while (scan(full_, word) != word) word = scan(full_, word);
    return scan(taken_, word * bits);
  }

  double rate_;
  double period_;
  std::vector<uint64_t> taken_;
  std::vector<uint64_t> full_;  // a bit for each word of `taken_`
};

}  // namespace tpusim::sim
