#include "cli/text/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/text/report.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }
std::string format_ms(double milliseconds) { return milliseconds > 0 ? format_time(1e3 * milliseconds) : "-"; }
std::string format_mfu(double mfu) { return fmt::format("{:.1f}%", 100 * mfu); }
std::string mesh_text(const Json& mesh) { return fmt::format("[{}, {}]", text_of(mesh[0]), text_of(mesh[1])); }

// "4x4x8 torus"
std::string topology_text(const Json& axes) {
  std::vector<int64_t> lengths;
  for (const Json& axis : axes) lengths.push_back(axis.at("length"));
  const auto rings = std::ranges::count_if(axes, [](const Json& axis) { return axis.at("wraps") == true; });
  if (axes.size() < 2)
    return axes.empty() ? "no links" : fmt::format("{} of {}", rings > 0 ? "ring" : "line", lengths[0]);
  if (rings > 0 && rings < std::ssize(axes)) return join(lengths, "x") + " mesh, partly wrapped";
  return join(lengths, "x") + (rings > 0 ? " torus" : " mesh");
}

std::string step_verdict(const Json& report) {
  const Json& slice = report.at("slice");
  return styled(Style::bold,
                fmt::format("{} on {}{}: {} a step, {} MFU, {} tokens/s", text_of(report.at("job").at("mode")),
                            slice.at("modified") == true ? "modified " : "", text_of(slice.at("name")),
                            format_ms(report.at("step_ms")), format_mfu(report.at("mfu")),
                            format_count(std::llround(report.at("tokens_per_s").get<double>())))) +
         "\nAccuracy: few whole steps were measured, and a real one can be much slower; see docs/accuracy.md\n";
}

std::string setup_text(const Json& report) {
  const Json& job = report.at("job");
  const Json& model = report.at("model");
  const Json& slice = report.at("slice");
  const bool trains = job.at("mode") == "train";
  Table table("ll");
  table.add({"model", fmt::format("{}, {} parameters, {} layers of width {}", text_of(model.at("type")),
                                  format_count(model.at("parameters")), text_of(model.at("layers")),
                                  text_of(model.at("width")))});
  Json step;
  for (const char* key : {"batch", "seq_len", "attention"}) step[key] = job.at(key);
  for (const char* key : trains ? std::vector{"remat", "optimizer"} : std::vector{"page_size"}) step[key] = job.at(key);
  table.add({"step", settings_text(step)});
  table.add({"slice", fmt::format("{} chip{}, {}", text_of(slice.at("chips")), slice.at("chips") == 1 ? "" : "s",
                                  topology_text(slice.at("topology")))});
  std::string sharding = fmt::format("{} on the mesh {}", text_of(report.at("sharding")), mesh_text(report.at("mesh")));
  if (const Json& axes = report.at("placement"); !axes.at("data").empty() && !axes.at("model").empty())
    sharding +=
        fmt::format(": data on a {}, model on a {}", topology_text(axes.at("data")), topology_text(axes.at("model")));
  table.add({"sharding", sharding});

  const Json& flops = report.at("flops_per_token");
  table.add({"MFU", fmt::format("{} tokens x ({}FLOP in weights + {}FLOP in attention) / ({} x {}FLOP/s x {})",
                                format_count(report.at("tokens")), format_metric(flops.at("weights")),
                                format_metric(flops.at("attention")), text_of(slice.at("chips")),
                                format_metric(slice.at("peak_flops_per_s")), format_ms(report.at("step_ms")))});
  if (!trains) table.add({"KV cache", format_bytes(report.at("kv_cache_bytes")) + " on the whole slice"});
  return "\n" + table.text();
}

std::string ranking_text(const Json& report) {
  if (report.at("ranking").size() < 2) return "";
  Table table("llrrr");
  table.add_heading({"Shardings", "mesh", "step", "MFU", "HBM"});
  for (const Json& row : report.at("ranking")) {
    const bool fits = row.at("status") == "ok";
    table.add({row.at("sharding"), mesh_text(row.at("mesh")), fits ? format_ms(row.at("step_ms")) : "does not fit",
               fits ? format_mfu(row.at("mfu")) : "", format_bytes(row.at("hbm_bytes_per_chip"))});
  }
  return "\n" + table.text();
}

// Kernels that are shown as one. The utilizations are weighted by time.
struct Sum {
  std::string name;
  double ms = 0;
  double peak_ms = 0;
  double hbm_ms = 0;
};

std::vector<Sum> sums_by(const Json& kernels, const char* key) {
  std::vector<Sum> sums;
  for (const Json& kernel : kernels) {
    const std::string name = kernel.at(key);
    auto sum = std::ranges::find(sums, name, &Sum::name);
    if (sum == sums.end()) sum = sums.insert(sum, {name});
    const double ms = kernel.at("ms");
    sum->ms += ms;
    sum->peak_ms += ms * kernel.at("share_of_peak").get<double>();
    sum->hbm_ms += ms * kernel.at("hbm_utilization").get<double>();
  }
  std::ranges::stable_sort(sums, std::greater(), &Sum::ms);
  return sums;
}

std::string share_or_dash(double share) { return share > 0 ? format_share(share) : "-"; }

std::string time_text(const Json& report) {
  const double step = report.at("step_ms");
  Table table("llrrrr");
  const auto add = [&](const Sum& sum) {
    table.add({sum.name, format_bar(sum.ms / step), format_share(sum.ms / step), format_ms(sum.ms),
               share_or_dash(sum.peak_ms / sum.ms), share_or_dash(sum.hbm_ms / sum.ms)});
  };
  table.add_heading({"Where the time went", "", "", "time", "of peak", "HBM"});
  for (const Sum& sum : sums_by(report.at("kernels"), "pass")) add(sum);
  if (report.at("exposed_ms") > 0) add({"exposed collectives", report.at("exposed_ms")});
  table.add({});
  table.add_heading({"Kernels"});
  for (const Sum& sum : sums_by(report.at("kernels"), "kernel")) add(sum);
  return "\n" + table.text();
}

std::string launches_text(const Json& report) {
  Table table("llrrrrll");
  table.add_heading({"Launches", "pass", "count", "each", "time", "of peak", "kernel", "tiling"});
  for (const Json& entry : report.at("kernels")) {
    const Json& job = entry.at("job");
    table.add({entry.at("name"), entry.at("pass"), format_count(entry.at("count")), format_time(entry.at("each_us")),
               format_ms(entry.at("ms")), share_or_dash(entry.at("share_of_peak")),
               text_of(job.at("kernel")) + " " + settings_text(job.at("shape")), settings_text(job.at("tiling"))});
  }
  return "\n" + table.text();
}

std::string collectives_text(const Json& report) {
  if (report.at("collectives").empty()) return "";
  Table table("lllrrrr");
  table.add_heading({"Collectives", "", "axis", "count", "size", "exposed", "hidden"});
  for (const Json& entry : report.at("collectives")) {
    table.add({entry.at("name"), entry.at("collective"), entry.at("axis"), format_count(entry.at("count")),
               format_bytes(entry.at("bytes")), format_ms(entry.at("exposed_ms")), format_ms(entry.at("hidden_ms"))});
  }
  return "\n" + table.text();
}

std::string memory_text(const Json& report) {
  const Json& hbm = report.at("hbm");
  const double capacity = hbm.at("capacity_bytes");
  Table table("llr");
  for (const std::string part : {"parameters", "gradients", "optimizer", "activations", "cache"}) {
    const Json& bytes = hbm.at(part + "_bytes");
    if (bytes > 0) table.add({part, format_bar(bytes.get<double>() / capacity), format_bytes(bytes)});
  }
  const Json& used = report.at("hbm_bytes_per_chip");
  const std::string heading =
      fmt::format("HBM on each chip: {} of {} ({})", format_bytes(used), format_bytes(hbm.at("capacity_bytes")),
                  format_share(used.get<double>() / capacity));
  return "\n" + styled(Style::bold, heading) + "\n" + table.text();
}

}  // namespace

std::string model_text(const Json& report, bool lists_launches) {
  return step_verdict(report) + setup_text(report) + ranking_text(report) + time_text(report) +
         (lists_launches ? launches_text(report) : "") + collectives_text(report) + memory_text(report);
}

}  // namespace tpusim::cli
