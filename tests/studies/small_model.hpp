// A small transformer, and the reports of its variations.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "studies/transformer/report_json.hpp"
#include "studies/transformer/shard.hpp"

namespace tpusim::transformer {

using Changes = std::vector<std::string>;

constexpr const char* small = R"({
  "model": {"model_type": "llama", "hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 4,
            "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 2048},
  "slice": "v5e-4", "batch": 8, "seq_len": 256, "sharding": "fsdp"})";
constexpr int64_t layer_weights = (512 * 1024) + (512 * 512) + (3 * 512 * 1024);
constexpr int64_t tokens = int64_t{8} * 256;

inline ModelJob job_of(const Changes& changes) {
  ModelFile file = read_model_file(Json::parse(small), TPUSIM_SOURCE_DIR);
  apply_assignments(file, changes);
  return read_model_job(file);
}

inline Json report_with(const Changes& changes = {}) { return to_json(report_of(job_of(changes))); }
inline double figure(const char* pointer, const Changes& changes = {}) {
  return report_with(changes).at(Json::json_pointer(pointer));
}

// Of a field, over the entries whose `key` has that value; over all if there is no key.
inline double sum_of(const Json& entries, const char* field, const char* key = nullptr, const std::string& value = "") {
  double sum = 0;
  for (const Json& entry : entries) sum += key == nullptr || entry.at(key) == value ? entry.at(field).get<double>() : 0;
  return sum;
}

inline Changes operator+(Changes changes, const Changes& more) {
  changes.insert(changes.end(), more.begin(), more.end());
  return changes;
}

inline void check_refused(const Changes& changes, const std::string& message) {
  CHECK_THROWS_WITH(report_with(changes), says(message));
}

}  // namespace tpusim::transformer
