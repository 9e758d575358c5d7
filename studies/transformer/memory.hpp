// What a step keeps in each chip's HBM at its peak.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "studies/transformer/layout.hpp"

namespace tpusim::transformer {

// In bytes.
struct Memory {
  int64_t parameters = 0;
  int64_t gradients = 0;
  int64_t optimizer = 0;
  int64_t activations = 0;
  int64_t cache = 0;
  int64_t on_host = 0;  // offloaded activations, which take no HBM

  [[nodiscard]] int64_t total() const { return parameters + gradients + optimizer + activations + cache; }
  [[nodiscard]] std::array<std::pair<std::string_view, int64_t>, 5> parts() const {
    return {{{"parameters", parameters},
             {"gradients", gradients},
             {"optimizer", optimizer},
             {"activations", activations},
             {"cache", cache}}};
  }
};

Memory memory_of(const ModelJob& job, const Layout& layout);

int64_t hbm_capacity(const ModelJob& job);
// What the runtime leaves of it.
int64_t usable_hbm(const ModelJob& job);

}  // namespace tpusim::transformer
