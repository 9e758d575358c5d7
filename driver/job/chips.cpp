#include "driver/job/chips.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

namespace fs = std::filesystem;
using Keys = std::set<std::string, std::less<>>;

constexpr int max_bases = 16;

// Google Cloud, JAX and the papers each name the chips their own way.
std::optional<std::string> find_shipped(std::string_view spelling) {
  static const std::map<std::string, std::string, std::less<>> other_names{
      {"v5lite", "v5e"},   {"v5litepod", "v5e"}, {"v5", "v5p"},      {"v6lite", "v6e"},
      {"trillium", "v6e"}, {"v7", "v7x"},        {"ironwood", "v7x"}};
  std::string name = lower_case(spelling);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  if (name.starts_with("tpu")) name.erase(0, 3);
  if (!name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) != 0) name.insert(0, "v");
  if (const auto other = other_names.find(name); other != other_names.end()) name = other->second;
  const std::vector<std::string> names = shipped_chip_names();
  return std::ranges::find(names, name) == names.end() ? std::nullopt : std::optional(name);
}

void set_figures(ChipDescription& chip, const std::string& key, const Json& value, Keys& given) {
  if (value.is_object()) {
    for (const auto& [part, inner] : value.items()) set_figures(chip, key + "." + part, inner, given);
    return;
  }
  const ChipFigure& figure = chip_figure(key);
  if (!given.insert(key).second) refuse("the chip's {} is given twice; keep one", key);
  const double before = figure.get(chip.figures);
  set_figure(chip.figures, key, value.is_boolean() ? value.get<bool>() : as_number(value, "the chip's " + key));
  if (figure.get(chip.figures) != before) chip.sources.erase(key);
}

void set_entry(ChipDescription& chip, const std::string& key, const Json& value, Keys& given) {
  if (key == "name") {
    chip.figures.name = as_text(value, "the chip's name");
    if (chip.figures.name.empty()) refuse("the chip's name is empty; give one, or leave the key out");
  } else if (key == "description") {
    chip.description = as_text(value, "the chip's description");
  } else {
    set_figures(chip, key, value, given);
  }
}

Provenance read_provenance(const Json& entry, const std::string& what) {
  const std::vector<std::string> bases{"published", "measured", "derived", "fitted", "assumed"};
  check_keys(entry, {"basis", "source"}, what);
  Provenance provenance{as_text(entry.value("basis", Json()), what + ".basis"),
                        as_text(entry.value("source", Json("")), what + ".source")};
  if (std::ranges::find(bases, provenance.basis) == bases.end()) {
    refuse("{}.basis is '{}'; {}", what, provenance.basis, suggest(provenance.basis, bases));
  }
  return provenance;
}

void complete_figures(ChipDescription& chip, const Keys& given) {
  for (const ChipFigure& figure : chip_figures()) {
    if (given.contains(figure.key)) continue;
    if (figure.default_for == nullptr) {
      refuse(R"(the chip lacks {}; give it, or take what is missing from another chip with "base": "v5e")", figure.key);
    }
    figure.set(chip.figures, std::clamp(figure.default_for(chip.figures), figure.lowest, figure.highest));
    chip.sources[std::string(figure.key)] = {"assumed", "the default"};
  }
}

ChipDescription read_value(const Json& value, const fs::path& folder, int depth);

ChipDescription read_object(const Json& object, const fs::path& folder, int depth) {
  if (object.contains("format")) check_format(object["format"], "the chip's format");
  const bool has_base = as_object(object, "the chip").contains("base");
  ChipDescription chip = has_base ? read_value(object["base"], folder, depth + 1) : ChipDescription{{.name = "custom"}};
  Keys given;
  for (const auto& [key, value] : object.items()) {
    if (key != "format" && key != "kind" && key != "base" && key != "sources") set_entry(chip, key, value, given);
  }
  if (!has_base) complete_figures(chip, given);
  if (object.contains("sources")) {
    for (const auto& [key, entry] : as_object(object["sources"], "sources").items()) {
      chip.sources[std::string(chip_figure(key).key)] = read_provenance(entry, "sources." + key);
    }
  }
  return chip;
}

ChipDescription read_document(Json document, const fs::path& file, int depth) {
  if (document.is_object() && !document.contains("name")) document["name"] = file.stem().string();
  return within(shown_path(file), [&] { return read_object(document, file.parent_path(), depth); });
}

ChipDescription read_value(const Json& value, const fs::path& folder, int depth) {
  if (depth > max_bases) refuse("the chips' bases form a loop, or a chain of more than {}", max_bases);
  if (value.is_object()) return read_object(value, folder, depth);
  if (!value.is_string()) refuse("the chip is {}; give a name, a file, or an object with a \"base\"", excerpt(value));
  const auto& text = value.get_ref<const std::string&>();
  const fs::path file = resolve_path(folder, text);
  const bool is_file = file.has_extension() || text.find('/') != std::string::npos || file_exists(file);
  return is_file && !find_shipped(text) ? read_document(read_json(file), file, depth) : shipped_chip(text);
}

}  // namespace

std::vector<std::string> shipped_chip_names() { return embedded_names("configs/chips", ".json"); }

const ChipDescription& shipped_chip(std::string_view name) {
  static std::map<std::string, ChipDescription, std::less<>> loaded;
  if (const auto known = loaded.find(name); known != loaded.end()) return known->second;

  const std::optional<std::string> usual = find_shipped(name);
  if (!usual) refuse("no chip is named '{}'; choose from {}, or give a chip file", name, join(shipped_chip_names()));
  const std::string file = fmt::format("configs/chips/{}.json", *usual);
  ChipDescription chip = read_document(parse_json(find_embedded(file).value_or(""), file), file, 0);
  chip.shipped = *usual;
  return loaded[std::string(name)] = std::move(chip);
}

ChipDescription read_chip(const Json& value, const fs::path& folder) { return read_value(value, folder, 0); }

void override_chip(ChipDescription& chip, const std::string& key, const Json& value) {
  Keys given;
  set_entry(chip, key, value, given);
}

Json figure_value(const ChipDescription& chip, std::string_view key) {
  const ChipFigure& figure = chip_figure(key);
  const double value = figure.get(chip.figures);
  return figure.is_integer ? Json(static_cast<int64_t>(value)) : Json(value);
}

std::vector<std::string> modified_figures(const ChipDescription& chip) {
  const Chip* shipped = chip.shipped.empty() ? nullptr : &shipped_chip(chip.shipped).figures;
  std::vector<std::string> keys;
  for (const ChipFigure& figure : chip_figures()) {
    if (shipped == nullptr || figure.get(*shipped) != figure.get(chip.figures)) keys.emplace_back(figure.key);
  }
  return keys;
}

Json to_json(const ChipDescription& chip) {
  Json object = Json::object();
  if (!chip.shipped.empty()) object["base"] = chip.shipped;
  if (chip.figures.name != chip.shipped) object["name"] = chip.figures.name;
  for (const std::string& key : modified_figures(chip)) set_path(object, key, figure_value(chip, key));
  return object.size() == 1 ? Json(chip.shipped) : object;
}

Json to_chip_file(const ChipDescription& chip) {
  Json file{{"format", 1}, {"kind", "chip"}, {"name", chip.figures.name}, {"description", chip.description}};
  if (!chip.shipped.empty()) file["base"] = chip.shipped;
  Json sources = Json::object();
  for (const ChipFigure& figure : chip_figures()) {
    set_path(file, figure.key, figure_value(chip, figure.key));
    if (const auto known = chip.sources.find(figure.key); known != chip.sources.end()) {
      sources[known->first] = {{"basis", known->second.basis}, {"source", known->second.source}};
    }
  }
  file["sources"] = std::move(sources);
  return file;
}

}  // namespace tpusim::driver
