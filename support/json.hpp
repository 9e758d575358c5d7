// JSON as people really save it, for jobs, chips, sweeps and model files. Include <nlohmann/json.hpp> to use a Json.
// In each function, `what` names the value for messages: "job.json: tiling.block_q".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/json_fwd.hpp"

namespace tpusim {

// Takes what decode_text() and strict_json() do. Refuses bad syntax by its line.
Json parse_json(std::string_view bytes, const std::string& file_name);
Json read_json(const std::filesystem::path& file);
// Indented, with a final newline. Bytes that are not UTF-8 are replaced.
std::string write_json(const Json& value);

// Splits the argument of --set, such as "tiling.block_q=1024", into its key and value.
std::pair<std::string, Json> parse_assignment(std::string_view assignment);
// A value that was typed after --set or in a cell: JSON, or numbers with commas between them, or else text.
Json parse_value(std::string_view text, const std::string& what);
// "256,512" or "bf16, f32" as a list. An item that is not JSON is text.
Json split_list(std::string_view text);
// Sets a dotted key of a document, and makes the objects on the way.
void set_path(Json& document, std::string_view key, Json value);

// The start of a value's JSON text, for messages.
std::string excerpt(const Json& value);

// Returns `value` itself, and refuses anything but an object.
const Json& as_object(const Json& value, std::string_view what);
// Refuses anything but an object whose keys are all among `keys`.
void check_keys(const Json& object, const std::vector<std::string>& keys, std::string_view what);
[[noreturn]] void refuse_key(std::string_view key, const std::vector<std::string>& keys, std::string_view what);
// Refuses any "format" but 1.
void check_format(const Json& format, std::string_view what);

// These take other spellings of the same value too: 512.0, "512" and "0.5k", or "True" and 1.
int64_t as_integer(const Json& value, std::string_view what);
double as_number(const Json& value, std::string_view what);
bool as_boolean(const Json& value, std::string_view what);
std::string as_text(const Json& value, std::string_view what);

// These take the same spellings, but return nothing for a value of another kind instead of refusing it.
std::optional<Json> numeric(const Json& value);
std::optional<int64_t> whole_number(const Json& number);
std::optional<bool> truth_value(const Json& value);

// As --json prints it. docs/report.md gives the keys.
Json error_document(const Error& error);

}  // namespace tpusim
