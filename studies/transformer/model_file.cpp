#include "studies/transformer/model_file.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "driver/job/kernel_source.hpp"
#include "studies/transformer/config/caveats.hpp"
#include "studies/transformer/config/config.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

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

// One without its model_type is still known by other keys, so that it is refused for what it lacks.
bool is_config(const Json& document) {
  constexpr std::array keys{"model_type", "architectures", "hidden_size", "vocab_size", "text_config"};
  return std::ranges::any_of(keys, [&](const char* key) { return document.contains(key); });
}

// The Hugging Face config that a `model` stands for. Another model file stands for its own.
Json config_of(const Json& value, const fs::path& folder, bool follows_model_file = true) {
  if (!value.is_string()) return text_model_of(value);
  const auto [document, its_folder] = read_document(value.get<std::string>(), folder);
  const bool is_model_file = follows_model_file && document.contains("model") && !document.contains("model_type");
  return is_model_file ? config_of(document["model"], its_folder, false) : text_model_of(document);
}

void assign_config_key(Json& keys, std::string entry, const Json& value) {
  constexpr std::string_view nested = "text_config.";
  if (entry.starts_with(nested)) entry.erase(0, nested.size());
  // Which keys count depends on model_type, so that one can always be set.
  if (const std::string key = entry.substr(0, entry.find('.'));
      key != "model_type" && keys.contains("model") && !keys["model"].contains(key)) {
    // A config may hold any key, so a misspelt override would change nothing in silence.
    const Names counted = keys_that_count(keys["model"]);
    if (std::ranges::find(counted, key) == counted.end()) refuse_key(key, Config(keys["model"]).keys(), "model");
  }
  set_path(keys, "model." + entry, value);
}

// Paths are made absolute here, where it is known what they start from.
void assign_kernel(Json& keys, const std::string& kernel, const Json& value, const fs::path& folder) {
  const std::string key = "kernels." + kernel;
  set_path(keys, key, value.is_null() ? value : Json(driver::resolve_kernel(as_text(value, key), folder)));
}

void assign(Json& keys, std::string_view dotted, const Json& value, const fs::path& folder) {
  // clang-format off
  static const Names known{
      "format", "description", "model", "slice", "chip", "mode", "batch", "seq_len", "sharding", "mesh",
      "expert_parallel", "weight_dtype", "activation_dtype", "kv_dtype", "master_dtype", "remat", "loss_chunks",
      "attention", "optimizer", "page_size", "kernels", "tiling", "max_step_ms", "chip_hour_price", "sweep"};
  // clang-format on
  const size_t dot = dotted.find('.');
  const std::string key(dotted.substr(0, dot));
  if (std::ranges::find(known, key) == known.end())
    refuse("a model file has no key '{}'; {}", key, suggest(key, known));
  if (dot == std::string_view::npos) {
    keys[key] = key == "model" ? config_of(value, folder) : value;
    if (key != "kernels" || value.is_null()) return;
    for (const auto& [kernel, file] : as_object(value, key).items()) assign_kernel(keys, kernel, file, folder);
    return;
  }
  const std::string entry(dotted.substr(dot + 1));
  if (key == "model") {
    assign_config_key(keys, entry, value);
  } else if (key == "kernels") {
    assign_kernel(keys, entry, value, folder);
  } else if (key == "sweep" || key == "remat" || key == "chip_hour_price") {
    if (!keys[key].is_object()) keys[key] = Json::object();
    keys[key][entry] = value;
    if (value.is_null()) keys[key].erase(entry);
  } else if (key == "chip" || key == "tiling") {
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

bool is_model_report(const Json& document) { return document.contains("step_ms") && document.contains("job"); }

bool is_model_document(const Json& document) {
  return is_config(document) || is_model_report(document) ||
         (document.contains("model") && !document.contains("kernel"));
}

}  // namespace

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
  if (is_config(document) && (document.contains("model_type") || !document.contains("model")))
    return read_model_file({{"model", document}}, folder, name);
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

}  // namespace tpusim::transformer
