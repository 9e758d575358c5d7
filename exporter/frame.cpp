#include "exporter/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "exporter/python/printer.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr int64_t mebibyte = 1 << 20;

// The functions of a file in runtime/, each with the blank lines after it.
std::vector<std::string> functions_in(const std::string& file) {
  constexpr std::string_view start = "\n\n\ndef ";
  const std::string_view text = find_embedded("exporter/runtime/" + file).value_or("");
  std::vector<std::string> functions;
  for (size_t at = text.find(start); at != std::string_view::npos;) {
    const size_t next = text.find(start, at + 1);
    functions.push_back(std::string(trimmed(text.substr(at, next - at))) + "\n\n\n");
    at = next;
  }
  return functions;
}

std::string name_of_function(const std::string& function) { return std::string(tokens_of(function.substr(4)).front()); }

bool mentions(std::string_view code, const std::string& word) {
  for (size_t at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
    if (at == 0 || std::string_view(" ([=@-~").find(code[at - 1]) != std::string_view::npos) return true;
  }
  return false;
}

std::string python_literal(const Json& value) {
  if (value.is_string()) return string_literal(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (value.is_null()) return "None";
  if (value.is_number()) return value.dump();
  std::vector<std::string> items;
  for (const auto& item : value.items())
    items.push_back((value.is_object() ? string_literal(item.key()) + ": " : "") + python_literal(item.value()));
  return value.is_object() ? "{" + join(items) + "}" : "[" + join(items) + "]";
}

// Breaks at spaces, and indents all lines but the first.
std::string paragraph(const std::string& text, const std::string& margin = "") {
  constexpr size_t width = 116;
  std::string lines;
  std::istringstream words(text);
  size_t line_start = 0;
  for (std::string word; words >> word; lines += docstring_text(word)) {
    if (lines.empty()) continue;
    const bool is_full = lines.size() - line_start + word.size() >= width;
    if (is_full) line_start = lines.size();
    lines += is_full ? "\n" + margin : " ";
  }
  return lines + "\n";
}

std::string settings_text(const std::string& title, const Json& settings) {
  std::vector<std::string> items;
  for (const auto& item : settings.items()) {
    const Json& value = item.value();
    items.push_back(item.key() + "=" + (value.is_string() ? value.get<std::string>() : python_literal(value)));
  }
  return items.empty() ? "" : paragraph(fmt::format("{}: {}", title, join(items)), "    ");
}

std::string docstring(const driver::CompiledJob& compiled, const std::vector<std::string>& warnings) {
  const Program& program = compiled.program;
  const std::string chips = program.chips() > 1 ? fmt::format("{} chips of ", program.chips()) : "";
  const std::string file = std::filesystem::path(compiled.sources.front().name).filename();
  std::string text = paragraph(fmt::format("{} in Pallas, for {}TPU {}. tpusim exported it from {}.", program.name,
                                           chips, compiled.chip().name, file));
  const Json job = to_json(compiled.job);
  text += "\nIt takes only the shapes that it was made for.\n\n" + settings_text("Shape", job["shape"]) +
          settings_text("Parameters", job["params"]) + settings_text("Tiling", job["tiling"]) + "\n";
  for (const std::string& warning : warnings) text += paragraph("Warning: " + warning, "    ") + "\n";
  return R"(""")" + text +
         "Run as a script, it checks itself against outputs that you supply, and prints its time; see --help.\n" +
         R"(""")" + "\n\n";
}

// The real compiler spills otherwise than the model, so the limit leaves it some room.
std::string vmem_limit(const driver::CompiledJob& compiled) {
  const Chip& chip = compiled.chip();
  int64_t needed = 0;
  for (const Footprint& footprint : compiled.schedule().footprints) needed = std::max(needed, footprint.vmem_bytes());
  const bool is_stated = std::isfinite(compiled.job.vmem_limit_mib.value_or(0));
  const auto least =
      is_stated ? vmem_limit_bytes(compiled.job) : static_cast<int64_t>(chip.vmem.scoped_limit_mib * mebibyte);
  const int64_t limit = std::min(round_up(std::max(least, needed + needed / 4), mebibyte), chip.vmem_bytes());
  return fmt::format(
      "# As simulated, it needs {}. The rest is room for the compiler's own spills.\nVMEM_LIMIT_BYTES = {}\n",
      format_bytes(needed),
      limit % mebibyte == 0 ? fmt::format("{} * 2**20", limit / mebibyte) : std::to_string(limit));
}

}  // namespace

std::string module_head(const driver::CompiledJob& compiled, const std::vector<std::string>& warnings,
                        std::string_view code) {
  const SourceTexts none;
  Printer printer(none);
  printer.verbatim(docstring(compiled, warnings));
  printer.verbatim(
      "import jax\nimport jax.numpy as jnp\nimport numpy as np\nfrom jax import lax\n"
      "from jax.experimental import pallas as pl\nfrom jax.experimental.pallas import tpu as pltpu\n");
  if (mentions(code, "P(")) printer.verbatim("from jax.sharding import PartitionSpec as P\n");
  printer.verbatim("\n");
  for (const bool of_inputs : {true, false}) {
    printer.line(0, of_inputs ? "INPUTS = {" : "OUTPUTS = {");
    for (const HbmTensor& tensor : compiled.program.tensors) {
      if (of_inputs ? tensor.is_input() : tensor.is_output())
        printer.line(1, fmt::format("{}: {},", string_literal(tensor.name), shape_and_dtype(tensor.type)));
    }
    printer.line(0, "}");
  }
  return printer.text() + vmem_limit(compiled) + "\n\n";
}

std::string helpers_used_by(std::string_view code) {
  std::string used;
  for (const std::string& function : functions_in("helpers.py")) {
    if (mentions(code, name_of_function(function) + "(")) used += function;
  }
  return used;
}

std::string module_script(const driver::CompiledJob& compiled, const std::string& function,
                          const NameSet& read_inputs) {
  Json job = to_json(compiled.job);
  for (const char* key : {"format", "expected", "tolerance", "sweep", "tune"}) job.erase(key);
  // Files stay behind when the module goes to a TPU, but lists and numbers come along.
  Json inputs = Json::object();
  for (const std::string& name : read_inputs) {
    const Json given = job["inputs"].value(name, Json(true));
    inputs[name] = given.is_array() || given.is_number() ? given : Json(true);
  }
  job["inputs"] = inputs;

  const SourceTexts none;
  Printer printer(none);
  for (const std::string& part : functions_in("self_check.py")) printer.verbatim(part);
  printer.line(0, R"(if __name__ == "__main__":)");
  printer.line(1, "JOB = " + python_literal(job));
  printer.line(1, fmt::format("_self_check({}, INPUTS, OUTPUTS, JOB)", function));
  return printer.text();
}

}  // namespace tpusim::exporter
