#include "cli/text/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "cli/text/verification.hpp"
#include "driver/verify/verification_json.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

int64_t moved_bytes(const Json& memory) {
  return memory.at("read_bytes").get<int64_t>() + memory.at("write_bytes").get<int64_t>();
}

double share_of(const Json& part, const Json& whole) {
  return whole > 0 ? part.get<double>() / whole.get<double>() : 0;
}

std::string bytes_or_dash(int64_t bytes) { return bytes == 0 ? "-" : format_bytes(bytes); }

std::string bound_text(const std::string& bound) {
  static const std::map<std::string, std::string> phrases{
      {"hbm", "HBM bandwidth"},  {"vmem", "VMEM loads and stores"}, {"latency", "the latency of dependent operations"},
      {"scalar", "scalar code"}, {"dma_issue", "issuing DMAs"},     {"dma_wait", "waiting for DMAs"}};
  return phrases.contains(bound) ? phrases.at(bound) : "the " + label_of(bound);
}

std::string verdict(const Json& report) {
  const bool leads_with_hbm = report.at("utilization").at("hbm") > report.at("share_of_peak");
  const std::string reached = leads_with_hbm ? format_share(report.at("utilization").at("hbm")) + " of peak bandwidth"
                                             : format_share(report.at("share_of_peak")) + " of the bf16 peak";
  return styled(Style::bold,
                fmt::format("{} on {}: {}, {}, bound by {}", report.at("kernel").get<std::string>(), chip_label(report),
                            format_time(report.at("time_us")), reached, bound_text(report.at("bound")))) +
         "\n";
}

std::string element_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : fmt::format("{:.6g}", value.get<double>());
}

std::string trust_text(const Json& report) {
  return "Accuracy: " + printable(report.at("trust").at("text").get<std::string>()) + "\n";
}

std::string job_text(const Json& report) {
  Table table("ll");
  for (const char* key : {"shape", "params", "tiling"}) {
    const std::string settings = settings_text(report.at("job").at(key));
    if (!settings.empty()) table.add({key, settings});
  }
  const int64_t steps = report.at("grid_steps");
  std::string work = fmt::format("{} cycles, {} grid step{}", format_count(report.at("cycles")), format_count(steps),
                                 steps == 1 ? "" : "s");
  if (const double flops = report.at("flops"); flops > 0) {
    work += fmt::format(", {}FLOP at {}FLOP/s", format_metric(flops),
                        format_metric(1e6 * share_of(flops, report.at("time_us"))));
    if (report.at("useful_flops") < flops)
      work += fmt::format(", {} of it useful", format_share(share_of(report.at("useful_flops"), flops)));
  }
  table.add({"work", work});
  return table.text();
}

std::string stages_text(const Json& report) {
  if (report.at("stages").size() < 2) return "";
  Table table("lrrrrl");
  table.add_heading({"Stages", "time", "of peak", "HBM traffic", "VMEM", "bound by"});
  for (const Json& stage : report.at("stages")) {
    table.add({stage.at("name"), format_time(stage.at("time_us")), format_share(stage.at("share_of_peak")),
               format_bytes(moved_bytes(stage.at("hbm"))), format_bytes(stage.at("vmem").at("used_bytes")),
               bound_text(stage.at("bound"))});
  }
  return "\n" + table.text();
}

// The entries of an object that are not zero, the largest first.
std::vector<std::pair<std::string, double>> largest_first(const Json& object) {
  std::vector<std::pair<std::string, double>> entries;
  for (const auto& [key, value] : object.items()) {
    if (value > 0) entries.emplace_back(key, value);
  }
  std::ranges::stable_sort(entries, std::greater(), &std::pair<std::string, double>::second);
  return entries;
}

std::string units_text(const Json& report) {
  Table table("llrr");
  table.add_heading({"Utilization"});
  // It explains why the ALUs can be the bound while another unit looks busier.
  const std::string ceiling = format_share(report.at("chip").at("vpu_slot_efficiency")) + " at most";
  for (const auto& [unit, share] : report.at("utilization").items())
    table.add({label_of(unit), format_bar(share), format_share(share), unit == "vpu" ? ceiling : ""});
  table.add({});
  table.add_heading({"Where the cycles went"});
  for (const auto& [cause, cycles] : largest_first(report.at("cycles_by_cause"))) {
    const double share = share_of(cycles, report.at("cycles"));
    table.add({label_of(cause), format_bar(share), format_share(share), format_count(static_cast<int64_t>(cycles))});
  }
  return table.text();
}

std::string lines_text(const Json& report) {
  constexpr size_t most_lines = 5;
  constexpr size_t longest_text = 60;
  std::vector<const Json*> lines;
  for (const Json& line : report.at("lines")) {
    if (line.at("line") != 0) lines.push_back(&line);
  }
  if (lines.empty()) return "";
  std::ranges::stable_sort(lines, std::greater(), [](const Json* line) { return line->at("cycles").get<int64_t>(); });
  lines.resize(std::min(lines.size(), most_lines));

  Table table("lrll");
  table.add_heading({"Costliest lines", "cycles", "mostly"});
  for (const Json* line : lines) {
    const std::string file = std::filesystem::path(line->at("file").get<std::string>()).filename();
    std::string text = line->at("text");
    if (const size_t cut = text.rfind(' ', longest_text); text.size() > longest_text)
      text = text.substr(0, cut) + " ...";
    table.add({fmt::format("{}:{}", file, line->at("line").get<int>()),
               format_share(share_of(line->at("cycles"), report.at("cycles"))),
               label_of(largest_first(line->at("cycles_by_cause")).at(0).first), text});
  }
  return "\n" + table.text();
}

std::string hbm_text(const Json& hbm) {
  Table table("llrrr");
  table.add_heading({"HBM traffic", "", "read", "written", "against the least"});
  const auto add = [&](const std::string& name, const std::string& type, const Json& entry) {
    const bool is_avoidable = entry.at("least_bytes") == 0 && moved_bytes(entry) > 0;
    table.add({name, type, bytes_or_dash(entry.at("read_bytes")), bytes_or_dash(entry.at("write_bytes")),
               is_avoidable ? "none if fused"
                            : format_ratio(static_cast<double>(moved_bytes(entry)), entry.at("least_bytes"))});
  };
  for (const auto& [name, tensor] : hbm.at("tensors").items()) add(name, tensor.at("type"), tensor);
  add("total", format_count(hbm.at("transfers")) + " DMAs", hbm);
  return table.text();
}

std::string vmem_text(const Json& vmem) {
  Table table("llr");
  table.add_heading({fmt::format("VMEM: {} of the {} limit ({})", format_bytes(vmem.at("used_bytes")),
                                 format_bytes(vmem.at("limit_bytes")),
                                 format_share(share_of(vmem.at("used_bytes"), vmem.at("limit_bytes"))))});
  for (const Json& buffer : vmem.at("buffers"))
    table.add({buffer.at("name"), buffer.at("type"), format_bytes(buffer.at("bytes"))});
  table.add({"spills", "values beyond the registers", bytes_or_dash(vmem.at("spill_bytes"))});
  table.add({"reserved", "by the TPU's compiler", bytes_or_dash(vmem.at("reserved_bytes"))});
  return table.text() + fmt::format("  Traffic: {} read, {} written\n", format_bytes(vmem.at("read_bytes")),
                                    format_bytes(vmem.at("write_bytes")));
}

}  // namespace

std::string label_of(const std::string& key) {
  static const std::map<std::string, std::string> labels{
      {"mxu", "matrix units"},     {"vpu", "vector ALUs"},         {"eup", "transcendental unit"},
      {"xlu", "cross-lane units"}, {"vmem", "VMEM loads, stores"}, {"scalar", "scalar unit"},
      {"hbm", "HBM bandwidth"},    {"dma_issue", "issuing DMAs"},  {"dma_wait", "waiting for DMAs"}};
  return labels.contains(key) ? labels.at(key) : key;
}

std::string chip_label(const Json& report) {
  const Json& chip = report.at("chip");
  const Json& given = report.at("job").at("chip");
  const bool keeps_shipped_name = given.is_object() && !given.contains("name");
  return (chip.at("modified") == true && keeps_shipped_name ? "modified " : "") + chip.at("name").get<std::string>();
}

std::string setting_text(const Json& value) {
  return value.is_string() || value.is_number_float() ? element_text(value) : value.dump();
}

std::string settings_text(const Json& settings) {
  std::vector<std::string> words;
  for (const auto& [key, value] : settings.items()) {
    if (!value.is_null()) words.push_back(key + "=" + setting_text(value));
  }
  return join(words, " ");
}

std::string verification_text(const Json& report) {
  const Json& verification = report.at("verification");
  if (verification.is_null()) {
    const bool could = report.at("job").contains("reference") || report.at("job").contains("expected");
    const char* reason = could ? "no output was compared" : R"(give the job a "reference" or "expected" outputs)";
    return fmt::format("{}: {}\n", styled(Style::caution, "Not verified"),
                       report.at("timing_only") == true ? "timing only" : reason);
  }
  return verification_text(driver::read_verification(verification), report.at("stages").size() > 1);
}

std::string report_text(const Json& report) {
  return fmt::format("{}{}{}\n{}{}\n{}{}\n{}\n{}", verdict(report), verification_text(report), trust_text(report),
                     job_text(report), stages_text(report), units_text(report), lines_text(report),
                     hbm_text(report.at("hbm")), vmem_text(report.at("vmem")));
}

int exit_status_of(const Json& report) {
  const Json& verification = report.at("verification");
  if (verification.is_null() || verification.at("passed") == true) return 0;
  std::vector<std::string> wrong;
  for (const auto& [name, output] : verification.at("outputs").items()) {
    if (output.at("passed") != true) wrong.push_back(name);
  }
  print_problem("error", fmt::format("{} computed wrong values in {}; see the worst elements in its report",
                                     report.at("kernel").get<std::string>(), join(wrong)));
  return 1;
}

}  // namespace tpusim::cli
