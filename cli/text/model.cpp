#include "cli/text/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "cli/text/notes.hpp"
#include "cli/text/settings.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "studies/transformer/shard.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

using transformer::KernelReport;
using transformer::ModelReport;

std::string time_or_dash(double microseconds) { return microseconds > 0 ? format_time(microseconds) : "-"; }
std::string share_or_dash(double share) { return share > 0 ? format_share(share) : "-"; }
std::string mesh_text(const transformer::Mesh& mesh) { return fmt::format("[{}, {}]", mesh.data, mesh.model); }

// "4x4x8 torus"
std::string topology_text(const std::vector<sim::Axis>& all_axes) {
  const std::vector<sim::Axis> axes = transformer::linked_axes(all_axes);
  if (axes.empty()) return "no links";
  std::vector<int64_t> lengths(axes.size());
  std::ranges::transform(axes, lengths.begin(), &sim::Axis::length);
  const auto rings = std::ranges::count_if(axes, &sim::Axis::wraps);
  if (axes.size() == 1) return fmt::format("{} of {}", rings > 0 ? "ring" : "line", lengths[0]);
  if (rings > 0 && rings < std::ssize(axes)) return join(lengths, "x") + " mesh, partly wrapped";
  return join(lengths, "x") + (rings > 0 ? " torus" : " mesh");
}

std::string step_text(const transformer::ModelJob& job, int64_t loss_chunks) {
  std::string text = fmt::format("batch={} seq_len={} attention={} ", job.batch, job.seq_len, name(job.attention));
  if (!job.trains()) return text + fmt::format("page_size={}", job.page_size);
  text += fmt::format("{} optimizer={}", to_string(job.remat), name(job.optimizer));
  return loss_chunks > 1 ? text + fmt::format(" loss_chunks={}", loss_chunks) : text;
}

std::string layers_text(const transformer::Architecture& model) {
  std::vector<std::string> parts;
  for (const transformer::LayerKind& kind : model.kinds) {
    std::string text = std::to_string(kind.count);
    if (model.experts)
      text += kind.has_experts ? fmt::format(" with {} of {} experts", model.experts->chosen, model.experts->count)
                               : " dense";
    if (kind.window || !model.experts)
      text += kind.window ? fmt::format(" in a window of {}", *kind.window) : " with full attention";
    parts.push_back(text);
  }
  return join(parts, "; ");
}

std::string types_text(const transformer::ModelJob& job) {
  using transformer::type_name;
  const transformer::Quantization& types = job.types;
  return fmt::format("{} weights{}, {} activations, {} {}", type_name(types.weights.dtype),
                     types.experts_only ? " in the experts" : "", type_name(types.activations),
                     job.trains() ? name(job.master) : type_name(types.cache), job.trains() ? "master" : "cache");
}

std::string sharding_text(const transformer::Estimate& best) {
  const transformer::Mesh& mesh = best.layout.mesh;
  std::string text = fmt::format("{} on the mesh {}", name(best.layout.sharding), mesh_text(mesh));
  if (mesh.data == 1 || mesh.model == 1) return text;
  return fmt::format("{}: data on a {}, model on a {}", text, topology_text(best.placement.data),
                     topology_text(best.placement.model));
}

std::string setup_text(const ModelReport& report) {
  const transformer::ModelJob& job = report.job;
  const transformer::ModelWork& work = report.work;
  const int64_t chips = job.slice.chips();
  Table table("ll");
  const transformer::ParameterCounts parameters = count_parameters(job);
  table.add(
      {"model", fmt::format("{}, {} parameters{}, {} layers of width {}", job.model.type, format_count(parameters.all),
                            job.model.experts ? fmt::format(" ({} active)", format_count(parameters.active)) : "",
                            job.model.layers, job.model.width)});
  if (job.model.experts || job.model.kinds.back().window) table.add({"layers", layers_text(job.model)});
  table.add({"step", step_text(job, report.best().layout.loss_chunks)});
  table.add({"types", types_text(job)});
  table.add({"slice", fmt::format("{} chip{}, {}", chips, chips == 1 ? "" : "s", topology_text(report.topology))});
  table.add({"sharding", sharding_text(report.best())});
  if (job.expert_parallel > 1)
    table.add({"experts", "shared out over a " + topology_text(report.best().placement.expert)});
  table.add({"MFU", fmt::format("{} tokens x ({}FLOP in weights + {}FLOP in attention) / ({} x {}FLOP/s x {})",
                                format_count(work.tokens), format_metric(work.weight_flops),
                                format_metric(work.attention_flops), chips, format_metric(report.peak_flops_per_s),
                                format_time(report.best().schedule.microseconds()))});
  if (!job.trains()) table.add({"KV cache", format_bytes(report.kv_cache_bytes()) + " on the whole slice"});
  if (const std::optional<double> price = report.price_per_million_tokens())
    table.add({"price", fmt::format("{} per million tokens, at {} a chip-hour", transformer::format_price(*price),
                                    *job.chip_hour_price)});
  return "\n" + table.text();
}

std::string shardings_text(const ModelReport& report) {
  if (report.ranking.size() < 2) return "";
  Table table("llrrr");
  table.add_heading({"Shardings", "mesh", "step", "MFU", "HBM"});
  for (const transformer::Estimate& row : report.ranking) {
    table.add({std::string(name(row.layout.sharding)), mesh_text(row.layout.mesh),
               row.fits ? format_time(row.schedule.microseconds()) : "does not fit",
               row.fits ? transformer::format_mfu(report.mfu(row)) : "", format_bytes(row.memory.total())});
  }
  return "\n" + table.text();
}

std::string kernel_text(const KernelReport& entry) { return std::filesystem::path(entry.each.job.kernel).filename(); }

// Kernels that are shown as one. Their utilizations are weighted by time.
struct Sum {
  std::string name;
  double microseconds = 0;
  double at_peak_flops = 0;  // the time that their work would take
  double at_peak_bandwidth = 0;
};

std::vector<Sum> sums_by(const std::vector<KernelReport>& kernels,
                         const std::function<std::string(const KernelReport&)>& name_of) {
  std::vector<Sum> sums;
  for (const KernelReport& kernel : kernels) {
    auto sum = std::ranges::find(sums, name_of(kernel), &Sum::name);
    if (sum == sums.end()) sum = sums.insert(sum, {name_of(kernel)});
    sum->microseconds += kernel.microseconds();
    sum->at_peak_flops += kernel.microseconds() * kernel.share_of_peak;
    sum->at_peak_bandwidth += kernel.microseconds() * kernel.hbm_utilization;
  }
  std::ranges::stable_sort(sums, std::greater(), &Sum::microseconds);
  return sums;
}

std::string time_text(const ModelReport& report) {
  const transformer::Schedule& schedule = report.best().schedule;
  Table table("llrrrr");
  const auto add = [&](const Sum& sum) {
    const double share = sum.microseconds / schedule.microseconds();
    table.add({sum.name, format_bar(share), format_share(share), time_or_dash(sum.microseconds),
               share_or_dash(sum.at_peak_flops / sum.microseconds),
               share_or_dash(sum.at_peak_bandwidth / sum.microseconds)});
  };
  table.add_heading({"Where the time went", "", "", "time", "of peak", "HBM"});
  for (const Sum& sum : sums_by(report.kernels, &KernelReport::pass)) add(sum);
  if (schedule.exposed_microseconds() > 0) add({"exposed collectives", schedule.exposed_microseconds()});
  table.add({});
  table.add_heading({"Kernels"});
  for (const Sum& sum : sums_by(report.kernels, [](const KernelReport& entry) { return kernel_text(entry); })) add(sum);
  return "\n" + table.text();
}

std::string launches_text(const ModelReport& report) {
  Table table("llrrrrll");
  table.add_heading({"Launches", "pass", "count", "each", "time", "of peak", "kernel", "tiling"});
  for (const KernelReport& entry : report.kernels) {
    const driver::Job& job = entry.each.job;
    table.add({entry.name, entry.pass, format_count(entry.count), format_time(entry.each.microseconds),
               time_or_dash(entry.microseconds()), share_or_dash(entry.share_of_peak),
               kernel_text(entry) + " " + settings_text(job.shape), settings_text(job.tiling)});
  }
  return "\n" + table.text();
}

std::string collectives_text(const ModelReport& report) {
  if (report.collectives.empty()) return "";
  Table table("lllrrrr");
  table.add_heading({"Collectives", "", "axis", "count", "size", "exposed", "hidden"});
  for (const transformer::CollectiveEntry& entry : report.collectives) {
    table.add({entry.name, entry.collective, entry.axis, format_count(entry.count), format_bytes(entry.bytes),
               time_or_dash(entry.exposed_microseconds), time_or_dash(entry.hidden_microseconds)});
  }
  return "\n" + table.text();
}

std::string memory_text(const ModelReport& report) {
  const transformer::Memory& memory = report.best().memory;
  const int64_t capacity = usable_hbm(report.job);
  Table table("llr");
  table.add_heading({fmt::format("HBM on each chip: {} of {} usable ({})", format_bytes(memory.total()),
                                 format_bytes(capacity), format_share(share_of(memory.total(), capacity)))});
  for (const auto& [part, bytes] : memory.parts()) {
    if (bytes > 0) table.add({std::string(part), format_bar(share_of(bytes, capacity)), format_bytes(bytes)});
  }
  if (memory.on_host > 0) table.add({"and on the host", "", format_bytes(memory.on_host)});
  return "\n" + table.text();
}

}  // namespace

std::string model_text(const ModelReport& report, bool lists_launches) {
  return styled(Style::bold, report.headline()) + "\n" + notes_text(report.notes()) + setup_text(report) +
         shardings_text(report) + time_text(report) + (lists_launches ? launches_text(report) : "") +
         collectives_text(report) + memory_text(report);
}

}  // namespace tpusim::cli
