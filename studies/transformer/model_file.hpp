// Finds and loads a model file, and overrides its keys. docs/models.md gives the format.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "driver/job/job.hpp"
#include "support/json.hpp"

namespace tpusim::transformer {

// A model file as written, with any overrides. Its keys depend on each other, so they are read only when all are set.
struct ModelFile {
  std::string name;              // as messages show it
  std::filesystem::path folder;  // where its paths start
  std::shared_ptr<const Json> keys;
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

}  // namespace tpusim::transformer
