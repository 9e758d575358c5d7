#include "studies/transformer/model_job.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "driver/job/kernel_source.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr std::array mode_names{"train", "prefill", "decode"};
constexpr std::array sharding_names{"data", "fsdp", "tensor", "2d", "auto"};
constexpr std::array attention_names{"flash", "naive"};
constexpr std::array optimizer_names{"adam", "adafactor"};

constexpr int64_t largest_count = int64_t{1} << 24;
constexpr int64_t longest_default_sequence = 2048;

std::optional<std::string_view> find_shipped(const std::string& name) {
  return find_embedded("configs/models/" + name + ".json");
}

// A file, a folder with a config.json, or a shipped model.
std::pair<Json, fs::path> read_document(const std::string& reference, const fs::path& folder) {
  fs::path file = resolve_path(folder, reference);
  if (const auto shipped = find_shipped(reference); shipped && !file_exists(file))
    return {parse_json(*shipped, reference), folder};
  if (file_exists(file / "config.json")) file /= "config.json";
  if (!file_exists(file) && fs::path(reference).extension() != ".json") {
    refuse("'{}' is neither a file nor a shipped model; {} For any other, give its config.json", reference,
           suggest(reference, shipped_model_names()) + ".");
  }
  return {read_json(file), file.parent_path()};
}

// The Hugging Face config that a `model` stands for. Another model file stands for its own.
Json config_of(const Json& value, const fs::path& folder, bool follows_model_file = true) {
  if (!value.is_string()) return as_object(value, "model");
  const auto [document, its_folder] = read_document(value.get<std::string>(), folder);
  const bool is_model_file = follows_model_file && document.contains("model") && !document.contains("model_type");
  return is_model_file ? config_of(document["model"], its_folder, false) : as_object(document, "model");
}

void assign(Json& keys, std::string_view dotted, const Json& value, const fs::path& folder) {
  static const Names known{"format",    "description", "model",    "slice", "chip",  "mode",
                           "batch",     "seq_len",     "sharding", "mesh",  "remat", "attention",
                           "optimizer", "page_size",   "tiling",   "sweep"};
  const size_t dot = dotted.find('.');
  const std::string key(dotted.substr(0, dot));
  if (std::ranges::find(known, key) == known.end())
    refuse("a model file has no key '{}'; {}", key, suggest(key, known));
  if (dot == std::string_view::npos) {
    keys[key] = key == "model" ? config_of(value, folder) : value;
    return;
  }
  const std::string entry(dotted.substr(dot + 1));
  if (key == "model" && keys.contains("model") && !keys["model"].contains(entry)) {
    // A config may hold any key, so a misspelt override would change nothing in silence.
    const Names read = architecture_keys(keys["model"]);
    if (std::ranges::find(read, entry) == read.end()) refuse_key(entry, read, "model");
  }
  if (key == "sweep") {
    set_path(keys, key, keys.contains(key) && keys[key].is_object() ? keys[key] : Json::object());
    keys[key][entry] = value;
    if (value.is_null()) keys[key].erase(entry);
  } else if (key == "model" || key == "chip" || key == "tiling") {
    set_path(keys, dotted, value);
  } else {
    refuse("a model file has no key '{}'; set {}", dotted, key);
  }
}

void assign_in(ModelFile& file, std::string_view key, const Json& value, const fs::path& folder) {
  Json keys = *file.keys;
  assign(keys, key, value, folder);
  file.keys = std::make_shared<const Json>(std::move(keys));
}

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
  if (const Json* remat = given(keys, "remat")) job.remat = as_boolean(*remat, "remat");
  if (const Json* tilings = given(keys, "tiling")) job.tilings = read_tilings(*tilings);
  if (job.model.learned_positions && job.seq_len > job.model.positions) {
    refuse("seq_len is {}, but the model has learned only {} positions; lower it, or raise model.n_positions",
           job.seq_len, job.model.positions);
  }
  return job;
}

bool is_model_report(const Json& document) { return document.contains("step_ms") && document.contains("job"); }

bool is_model_document(const Json& document) {
  return document.contains("model_type") || is_model_report(document) ||
         (document.contains("model") && !document.contains("kernel"));
}

}  // namespace

std::string_view name(Mode mode) { return mode_names.at(static_cast<size_t>(mode)); }
std::string_view name(Sharding sharding) { return sharding_names.at(static_cast<size_t>(sharding)); }
std::string_view name(Attention attention) { return attention_names.at(static_cast<size_t>(attention)); }
std::string_view name(Optimizer optimizer) { return optimizer_names.at(static_cast<size_t>(optimizer)); }

std::vector<std::string> shipped_model_names() { return embedded_names("configs/models", ".json"); }

ModelFile load_model_file(const std::string& argument) {
  if (argument == "-") return read_model_file(parse_json(read_file("/dev/stdin"), "the model file"));
  const auto [document, folder] = read_document(argument, ".");
  return read_model_file(document, folder, argument);
}

ModelFile read_model_file(const Json& document, const fs::path& folder, const std::string& name) {
  if (is_model_report(as_object(document, name))) {
    if (document.contains("format")) check_format(document["format"], name + ": format");
    return read_model_file(document["job"], folder, name);
  }
  if (document.contains("model_type")) return read_model_file({{"model", document}}, folder, name);
  if (document.contains("kernel")) refuse("{} is the job of one kernel; give it to `tpusim run`", name);

  Json keys = Json::object();
  // Whole keys go first, so that they cannot undo a dotted one.
  for (const bool dotted : {false, true}) {
    for (const auto& item : document.items()) {
      if (dotted != (item.key().find('.') != std::string::npos)) continue;
      within(name, [&] { assign(keys, item.key(), item.value(), folder); });
    }
  }
  return {name, folder, std::make_shared<const Json>(std::move(keys))};
}

std::variant<driver::Job, ModelFile> load_job_or_model(const std::string& argument) {
  if (find_shipped(argument)) return load_model_file(argument);
  const bool is_piped = argument == "-";
  if (!is_piped && !driver::names_json_file(argument)) return driver::example_job(argument);
  const std::string name = is_piped ? "the job" : argument;
  const Json document = parse_json(read_file(is_piped ? "/dev/stdin" : argument), name);
  return read_job_or_model(document, is_piped ? "." : resolve_path(".", argument).parent_path(), name);
}

std::variant<driver::Job, ModelFile> read_job_or_model(const Json& document, const fs::path& folder,
                                                       const std::string& name) {
  if (is_model_document(document)) return read_model_file(document, folder, name);
  return driver::read_job(document, folder, name);
}

void set_key(ModelFile& file, std::string_view key, const Json& value) { assign_in(file, key, value, file.folder); }

void apply_assignments(ModelFile& file, const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::pair<std::string, Json> parsed = parse_assignment(assignment);
    within("--set " + parsed.first, [&] { assign_in(file, parsed.first, parsed.second, "."); });
  }
}

ModelJob read_model_job(const ModelFile& file) {
  return within(file.name, [&] { return job_from(*file.keys); });
}

Json to_json(const ModelJob& job) {
  Json config;
  for (const std::string& key : architecture_keys(*job.config)) {
    if (job.config->contains(key)) config[key] = job.config->at(key);
  }
  Json document{{"format", 1},
                {"model", config},
                {"slice", job.slice.name},
                {"mode", name(job.mode)},
                {"batch", job.batch},
                {"seq_len", job.seq_len},
                {"sharding", name(job.sharding)},
                {"remat", job.remat},
                {"attention", name(job.attention)},
                {"optimizer", name(job.optimizer)},
                {"page_size", job.page_size}};
  if (job.mesh) document["mesh"] = {job.mesh->data, job.mesh->model};
  for (const std::string& key : driver::modified_figures(job.chip))
    set_path(document, "chip." + key, chip_figure(key).get(job.chip.figures));
  for (const auto& [kernel, tiling] : job.tilings) document["tiling"][kernel] = driver::to_json(tiling);
  return document;
}

}  // namespace tpusim::transformer
