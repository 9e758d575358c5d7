#include "studies/transformer/model_job.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "driver/job/kernel_source.hpp"
#include "studies/transformer/config/caveats.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

constexpr std::array mode_names{"train", "prefill", "decode"};
constexpr std::array sharding_names{"data", "fsdp", "tensor", "2d", "auto"};
constexpr std::array attention_names{"flash", "naive", "splash", "splash_fused", "fast"};
constexpr std::array optimizer_names{"adam", "adafactor"};

constexpr int64_t largest_count = int64_t{1} << 24;
constexpr int64_t longest_default_sequence = 2048;

// Null for a key that is absent or null.
const Json* given(const Json& keys, const char* key) {
  return keys.contains(key) && !keys[key].is_null() ? &keys[key] : nullptr;
}

template <typename Choice>
void read_choice(const Json& keys, const char* key, std::span<const char* const> names, Choice& choice) {
  const Json* value = given(keys, key);
  if (value == nullptr) return;
  const std::string text = lower_case(as_text(*value, key));
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) refuse("{} is '{}'; {}", key, text, suggest(text, {names.begin(), names.end()}));
  choice = static_cast<Choice>(found - names.begin());
}

int64_t as_count(const Json& value, std::string_view what) {
  const int64_t count = as_integer(value, what);
  if (count < 1 || count > largest_count)
    refuse("{} is {}; give a whole number from 1 to {}", what, count, largest_count);
  return count;
}

int64_t read_count(const Json& keys, const char* key, int64_t usual) {
  const Json* value = given(keys, key);
  return value == nullptr ? usual : as_count(*value, key);
}

Mesh read_mesh(const Json& value, const Slice& slice) {
  if (!value.is_array() || value.size() != 2) refuse("mesh is {}; give [data, model], such as [2, 2]", excerpt(value));
  const Mesh mesh{as_count(value[0], "mesh[0]"), as_count(value[1], "mesh[1]")};
  if (mesh.data * mesh.model != slice.chips()) {
    refuse("the mesh [{}, {}] has {} chips, but {} has {}; give two numbers with that product", mesh.data, mesh.model,
           mesh.data * mesh.model, slice.name, slice.chips());
  }
  return mesh;
}

driver::ChipDescription read_slice_chip(const Json* overrides, const Slice& slice) {
  driver::ChipDescription chip = driver::shipped_chip(slice.generation);
  if (overrides == nullptr) return chip;
  if (!overrides->is_object())
    refuse(R"(chip is {}; "slice" chooses the chip, and "chip" only overrides its figures)", excerpt(*overrides));
  for (const auto& [key, value] : overrides->items()) driver::override_chip(chip, key, value);
  check_chip(chip.figures);
  return chip;
}

std::map<std::string, Settings> read_tilings(const Json& value) {
  check_keys(value, driver::library_kernel_names(), "tiling");
  std::map<std::string, Settings> tilings;
  for (const auto& [kernel, tiling] : value.items()) {
    for (const auto& [key, size] : as_object(tiling, "tiling." + kernel).items()) {
      if (!size.is_null()) tilings[kernel][key] = driver::as_setting(size, fmt::format("tiling.{}.{}", kernel, key));
    }
  }
  return tilings;
}

std::map<std::string, std::string> read_own_kernels(const Json& value) {
  check_keys(value, driver::library_kernel_names(), "kernels");
  std::map<std::string, std::string> kernels;
  for (const auto& [kernel, file] : value.items()) {
    if (file.is_null()) continue;
    kernels[kernel] = file.get<std::string>();
    if (driver::kernel_file_form(kernels[kernel]).value_or(driver::KernelForm::source) != driver::KernelForm::source)
      refuse("kernels.{} is assembled for one shape, but a step needs several; give its .tile source", kernel);
  }
  return kernels;
}

// It takes the kernel language's spellings too, such as "bfloat16" and "float8_e4m3fn".
std::optional<DType> read_type(const Json& keys, const char* key, std::span<const NumberType> types) {
  const Json* value = given(keys, key);
  if (value == nullptr) return std::nullopt;
  const std::string text = lower_case(as_text(*value, key));
  std::vector<std::string> names;
  for (const NumberType& type : types) {
    if (text == type.name || parse_dtype(text) == type.dtype) return type.dtype;
    names.emplace_back(type.name);
  }
  refuse("{} is '{}'; give one of {}", key, text, join(names));
}

void read_types(const Json& keys, ModelJob& job) {
  constexpr std::array master_types{NumberType{"f32", DType::f32}, NumberType{"bf16", DType::bf16}};
  const auto whole_bytes = std::span(number_types).first(3);
  job.types =
      quantization_of(*job.config,
                      {read_type(keys, "weight_dtype", number_types), read_type(keys, "activation_dtype", whole_bytes),
                       read_type(keys, "kv_dtype", whole_bytes)},
                      job.chip.figures);
  job.master = read_type(keys, "master_dtype", master_types).value_or(job.master);
}

double as_positive(const Json& value, std::string_view what) {
  const double number = as_number(value, what);
  if (!(number > 0 && number < 1e12)) refuse("{} is {}; give a positive number", what, excerpt(value));
  return number;
}

// One price, or one for each chip by its name.
double read_price(const Json& value, const Slice& slice) {
  if (!value.is_object()) return as_positive(value, "chip_hour_price");
  std::optional<double> price;
  for (const auto& entry : value.items()) {
    const std::string chip = within("chip_hour_price", [&] { return driver::shipped_chip(entry.key()).shipped; });
    if (chip == slice.generation) price = as_positive(entry.value(), "chip_hour_price." + entry.key());
  }
  if (!price) refuse("chip_hour_price has no price for {}; add one", slice.generation);
  return *price;
}

// Refuses keys that are each right, but do not go together.
void check_agreement(const ModelJob& job) {
  if (job.model.learned_positions && job.seq_len > job.model.positions) {
    refuse("seq_len is {}, but the model has learned only {} positions; lower it, or raise model.n_positions",
           job.seq_len, job.model.positions);
  }
  if (job.expert_parallel > 1 && !job.model.experts)
    refuse("expert_parallel is {}, but the model has no experts; give 1", job.expert_parallel);
  if (job.attention != Attention::naive) return;
  if (job.model.latent && job.mode != Mode::prefill)
    refuse("attention is naive, which has no {} kernel for latent attention; give flash or splash", name(job.mode));
  if (job.mode == Mode::decode && job.types.cache != DType::bf16)
    refuse("attention is naive, which reads no {} cache; give flash, or kv_dtype bf16", type_name(job.types.cache));
}

ModelJob job_from(const Json& keys) {
  if (const Json* format = given(keys, "format")) check_format(*format, "format");
  if (!keys.contains("model"))
    refuse(R"(it names no "model"; give a config.json, or one of {})", join(shipped_model_names()));
  ModelJob job{.config = std::make_shared<const Json>(keys["model"]), .model = read_architecture(keys["model"])};
  const Json* slice = given(keys, "slice");
  job.slice = read_slice(slice == nullptr ? "v5e-8" : as_text(*slice, "slice"));
  job.chip = read_slice_chip(given(keys, "chip"), job.slice);
  read_choice(keys, "mode", mode_names, job.mode);
  read_choice(keys, "sharding", sharding_names, job.sharding);
  read_choice(keys, "attention", attention_names, job.attention);
  read_choice(keys, "optimizer", optimizer_names, job.optimizer);
  job.batch = read_count(keys, "batch", job.slice.chips());
  job.seq_len = read_count(keys, "seq_len", std::min(job.model.positions, longest_default_sequence));
  job.page_size = read_count(keys, "page_size", job.page_size);
  if (const Json* mesh = given(keys, "mesh")) job.mesh = read_mesh(*mesh, job.slice);
  job.expert_parallel = read_count(keys, "expert_parallel", job.expert_parallel);
  read_types(keys, job);
  if (const Json* remat = given(keys, "remat")) job.remat = read_remat(*remat);
  if (const Json* chunks = given(keys, "loss_chunks")) job.loss_chunks = as_count(*chunks, "loss_chunks");
  if (const Json* kernels = given(keys, "kernels")) job.own_kernels = read_own_kernels(*kernels);
  if (const Json* tilings = given(keys, "tiling")) job.tilings = read_tilings(*tilings);
  if (const Json* limit = given(keys, "max_step_ms")) job.max_step_ms = as_positive(*limit, "max_step_ms");
  if (const Json* price = given(keys, "chip_hour_price")) job.chip_hour_price = read_price(*price, job.slice);
  check_agreement(job);
  return job;
}

}  // namespace

std::string_view name(Mode mode) { return mode_names.at(static_cast<size_t>(mode)); }
std::string_view name(Sharding sharding) { return sharding_names.at(static_cast<size_t>(sharding)); }
std::string_view name(Attention attention) { return attention_names.at(static_cast<size_t>(attention)); }
std::string_view name(Optimizer optimizer) { return optimizer_names.at(static_cast<size_t>(optimizer)); }

ModelJob read_model_job(const ModelFile& file) {
  return within(file.name, [&] { return job_from(*file.keys); });
}

Json to_json(const ModelJob& job) {
  Json config;
  for (const std::string& key : keys_that_count(*job.config)) {
    if (job.config->contains(key)) config[key] = job.config->at(key);
  }
  Json document{{"format", 1},
                {"model", config},
                {"slice", job.slice.name},
                {"mode", name(job.mode)},
                {"batch", job.batch},
                {"seq_len", job.seq_len},
                {"sharding", name(job.sharding)},
                {"expert_parallel", job.expert_parallel},
                {"weight_dtype", type_name(job.types.weights.dtype)},
                {"activation_dtype", type_name(job.types.activations)},
                {"kv_dtype", type_name(job.types.cache)},
                {"master_dtype", name(job.master)},
                {"remat", to_json(job.remat)},
                {"attention", name(job.attention)},
                {"optimizer", name(job.optimizer)},
                {"page_size", job.page_size}};
  if (job.mesh) document["mesh"] = {job.mesh->data, job.mesh->model};
  if (job.loss_chunks) document["loss_chunks"] = *job.loss_chunks;
  if (job.max_step_ms) document["max_step_ms"] = *job.max_step_ms;
  if (job.chip_hour_price) document["chip_hour_price"] = *job.chip_hour_price;
  if (!job.own_kernels.empty()) document["kernels"] = job.own_kernels;
  for (const std::string& key : driver::modified_figures(job.chip))
    set_path(document, "chip." + key, chip_figure(key).get(job.chip.figures));
  for (const auto& [kernel, tiling] : job.tilings) document["tiling"][kernel] = driver::to_json(tiling);
  return document;
}

}  // namespace tpusim::transformer
