// What to estimate: one step of a model on a slice of chips. docs/models.md gives the format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "driver/job/chips.hpp"
#include "studies/transformer/config/architecture.hpp"
#include "studies/transformer/config/quantization.hpp"
#include "studies/transformer/model_file.hpp"
#include "studies/transformer/remat.hpp"
#include "studies/transformer/slice.hpp"

namespace tpusim::transformer {

enum class Mode : uint8_t { train, prefill, decode };
enum class Sharding : uint8_t { data, fsdp, tensor, two_d, automatic };
enum class Attention : uint8_t { flash, naive, splash, splash_fused, fast };
enum class Optimizer : uint8_t { adam, adafactor };

std::string_view name(Mode mode);
std::string_view name(Sharding sharding);
std::string_view name(Attention attention);
std::string_view name(Optimizer optimizer);

struct Mesh {
  int64_t data = 1;
  int64_t model = 1;
};

struct ModelJob {
  std::shared_ptr<const Json> config;
  Architecture model;
  Slice slice;
  driver::ChipDescription chip;
  Mode mode = Mode::train;
  int64_t batch = 0;  // sequences, over the whole slice
  int64_t seq_len = 0;
  Sharding sharding = Sharding::automatic;
  std::optional<Mesh> mesh;
  int64_t expert_parallel = 1;
  Quantization types;
  DType master = DType::f32;  // of the weights, gradients and moments that training holds
  Remat remat;
  std::optional<int64_t> loss_chunks;  // the fewest that fit if absent
  Attention attention = Attention::flash;
  Optimizer optimizer = Optimizer::adam;
  int64_t page_size = 128;
  std::map<std::string, std::string> own_kernels;  // by the library kernel that each replaces
  std::map<std::string, Settings> tilings;         // by library kernel; these are not searched
  std::optional<double> max_step_ms;
  std::optional<double> chip_hour_price;

  [[nodiscard]] bool trains() const { return mode == Mode::train; }
  [[nodiscard]] int64_t new_tokens_per_sequence() const { return mode == Mode::decode ? 1 : seq_len; }
  // How many keys the last query of a sequence sees.
  [[nodiscard]] int64_t context(const LayerKind& kind) const {
    return std::min(seq_len, kind.window.value_or(seq_len));
  }
};

ModelJob read_model_job(const ModelFile& file);
// With every default filled in and the keys of the config that count, so that it gives the same job from any folder.
Json to_json(const ModelJob& job);

}  // namespace tpusim::transformer
