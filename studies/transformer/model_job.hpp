// What to estimate: one step of a model on a slice of chips. docs/models.md gives the format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "driver/job/chips.hpp"
#include "driver/job/job.hpp"
#include "studies/transformer/architecture.hpp"
#include "studies/transformer/slice.hpp"
#include "support/json.hpp"

namespace tpusim::transformer {

enum class Mode : uint8_t { train, prefill, decode };
enum class Sharding : uint8_t { data, fsdp, tensor, two_d, automatic };
enum class Attention : uint8_t { flash, naive };
enum class Optimizer : uint8_t { adam, adafactor };

std::string_view name(Mode mode);
std::string_view name(Sharding sharding);
std::string_view name(Attention attention);
std::string_view name(Optimizer optimizer);

struct Mesh {
  int64_t data = 1;
  int64_t model = 1;
};

// A model file as written, with any overrides. Its keys depend on each other, so they are read only when all are set.
struct ModelFile {
  std::string name;              // as messages show it
  std::filesystem::path folder;  // where its paths start
  std::shared_ptr<const Json> keys;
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
  bool remat = true;
  Attention attention = Attention::flash;
  Optimizer optimizer = Optimizer::adam;
  int64_t page_size = 128;
  std::map<std::string, Settings> tilings;  // by kernel; these are not searched

  [[nodiscard]] bool trains() const { return mode == Mode::train; }
  [[nodiscard]] int64_t new_tokens_per_sequence() const { return mode == Mode::decode ? 1 : seq_len; }
  // How many keys the last query of a sequence sees.
  [[nodiscard]] int64_t context() const { return std::min(seq_len, model.sliding_window.value_or(seq_len)); }
};

std::vector<std::string> shipped_model_names();

// A file, a folder with a config.json, a shipped model's name, or "-" for standard input.
ModelFile load_model_file(const std::string& argument);
ModelFile read_model_file(const Json& document, const std::filesystem::path& folder = ".",
                          const std::string& name = "the model file");

// For commands that take either.
std::variant<driver::Job, ModelFile> load_job_or_model(const std::string& argument);
std::variant<driver::Job, ModelFile> read_job_or_model(const Json& document, const std::filesystem::path& folder,
                                                       const std::string& name);

// Replaces the value of a dotted key: "batch", "model.n_layer", "chip.ici.hop_us". Paths start at the file's folder.
void set_key(ModelFile& file, std::string_view key, const Json& value);
// Applies each KEY=VALUE of --set. Paths start at the working directory.
void apply_assignments(ModelFile& file, const std::vector<std::string>& assignments);

ModelJob read_model_job(const ModelFile& file);
// With every default filled in and the keys of the config that count, so that it gives the same job from any folder.
Json to_json(const ModelJob& job);

}  // namespace tpusim::transformer
