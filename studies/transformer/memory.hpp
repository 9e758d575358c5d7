// What a step keeps in each chip's HBM at its peak.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "studies/transformer/shard.hpp"

namespace tpusim::transformer {

// In bytes.
struct Memory {
  int64_t parameters = 0;
  int64_t gradients = 0;
  int64_t optimizer = 0;
  int64_t activations = 0;
  int64_t cache = 0;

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

// Of the whole model, counting a tied table once.
int64_t parameter_count(const ModelJob& job);

// Throws ErrorKind::does_not_fit if no layout of the job fits, with what takes the space and what would make room.
void check_hbm_capacity(const ModelJob& job);

}  // namespace tpusim::transformer
