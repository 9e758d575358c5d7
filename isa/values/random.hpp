// Random numbers that are the same on every host.
#pragma once

#include <cstdint>
#include <string_view>

namespace tpusim {

// SplitMix64 (Steele, Lea and Flood, 2014), by position, so that a loop can draw many numbers at once.
class Random {
 public:
  Random(uint64_t seed, std::string_view name) : key_(mix(seed)) {
    for (const char letter : name) key_ = (*this)[static_cast<unsigned char>(letter)];
  }

  uint64_t operator[](int64_t position) const {
    return mix(key_ + static_cast<uint64_t>(position + 1) * 0x9E3779B97F4A7C15);
  }

  // `bound` is at most 2^32.
  [[nodiscard]] int64_t below(int64_t bound, int64_t position) const {
    return static_cast<int64_t>((((*this)[position] >> 32) * static_cast<uint64_t>(bound)) >> 32);
  }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  uint64_t key_;
};

}  // namespace tpusim
