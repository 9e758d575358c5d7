#include "cli/text/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/text/notes.hpp"
#include "cli/text/settings.hpp"
#include "cli/text/slice.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "cli/text/verification.hpp"
#include "driver/report/headroom.hpp"
#include "driver/report/verdict.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

using driver::Report;

std::string bytes_or_dash(int64_t bytes) { return bytes == 0 ? "-" : format_bytes(bytes); }

std::string job_text(const Report& report) {
  Table table("ll");
  for (const driver::SettingGroup& group : driver::setting_groups) {
    const std::string settings = settings_text(report.job.*group.settings);
    if (!settings.empty()) table.add({std::string(group.name), settings});
  }
  std::string work = fmt::format("{} cycles, {} grid step{}", format_count(report.cycles),
                                 format_count(report.grid_steps), report.grid_steps == 1 ? "" : "s");
  if (report.flops > 0) {
    work += fmt::format(", {}FLOP at {}FLOP/s", format_metric(static_cast<double>(report.flops)),
                        format_metric(1e6 * share_of(report.flops, report.time_us)));
    if (report.useful_flops < report.flops)
      work += fmt::format(", {} of it useful", format_share(share_of(report.useful_flops, report.flops)));
  }
  table.add({"work", work});
  return table.text();
}

std::string stages_text(const Report& report) {
  if (report.stages.size() < 2) return "";
  Table table("lrrrrl");
  table.add_heading({"Stages", "time", "of peak", "HBM traffic", "VMEM", "bound by"});
  for (const driver::StageReport& stage : report.stages) {
    table.add({stage.name, format_time(stage.time_us), format_share(stage.share_of_peak),
               format_bytes(stage.hbm.moved_bytes()), format_bytes(stage.vmem.used_bytes()),
               std::string(info(stage.bound).phrase)});
  }
  return "\n" + table.text();
}

std::string verdict_text(const driver::Verdict& verdict) {
  return fmt::format("{}\n  {}\n  {}\n", styled(Style::bold, verdict.headline), verdict.evidence,
                     printable(verdict.remedy));
}

std::string headroom_text(const Report& report) {
  std::string text;
  for (const driver::Headroom& step : headroom_of(report))
    text += fmt::format("  {}\n    {}\n", step.text, printable(step.change));
  return text.empty() ? "" : "\n" + styled(Style::bold, "Beyond tilings") + "\n" + text;
}

std::string units_text(const Report& report) {
  Table table("llrr");
  table.add_heading({"Utilization"});
  // A ceiling explains why derated ALUs can be the bound while another unit looks busier.
  const double efficiency = report.chip.figures.vpu.slot_efficiency;
  const std::string ceiling = efficiency < 1 ? format_share(efficiency) + " at most" : "";
  for (const auto& [unit, share] : report.utilization)
    table.add({std::string(info(unit).label), format_bar(share), format_share(share),
               unit == driver::Limit::vpu ? ceiling : ""});
  table.add({});
  table.add_heading({"Where the cycles went"});
  for (const auto& [cause, cycles] : driver::largest_causes(report.cycles_by_cause)) {
    const double share = share_of(cycles, report.cycles);
    table.add({std::string(info(cause).label), format_bar(share), format_share(share), format_count(cycles)});
  }
  return table.text();
}

std::string lines_text(const Report& report) {
  constexpr size_t most_lines = 5;
  constexpr size_t longest_text = 60;
  std::vector<driver::LineCycles> lines = report.lines;
  std::erase_if(lines, [](const driver::LineCycles& line) { return line.line == 0; });
  if (lines.empty()) return "";
  std::ranges::stable_sort(lines, std::greater(), &driver::LineCycles::cycles);
  lines.resize(std::min(lines.size(), most_lines));

  Table table("lrll");
  table.add_heading({"Costliest lines", "cycles", "mostly"});
  for (driver::LineCycles& line : lines) {
    if (line.text.size() > longest_text) line.text = line.text.substr(0, line.text.rfind(' ', longest_text)) + " ...";
    table.add({fmt::format("{}:{}", std::filesystem::path(line.file).filename().string(), line.line),
               format_share(share_of(line.cycles, report.cycles)),
               std::string(info(driver::largest_causes(line.causes).at(0).first).label), line.text});
  }
  return "\n" + table.text();
}

std::string hbm_text(const driver::HbmFigures& hbm) {
  Table table("llrrr");
  table.add_heading({"HBM traffic", "", "read", "written", "against the least"});
  const auto add = [&](const std::string& name, const std::string& type, const traces::Traffic& moved, int64_t least,
                       bool is_temporary) {
    std::string excess = format_ratio(static_cast<double>(moved.moved_bytes()), static_cast<double>(least));
    if (least == 0 && moved.moved_bytes() > 0) excess = is_temporary ? "none if fused" : "none needed";
    table.add({name, type, bytes_or_dash(moved.read_bytes), bytes_or_dash(moved.write_bytes), excess});
  };
  for (const driver::TensorTraffic& tensor : hbm.tensors)
    add(tensor.name, tensor.type, tensor, tensor.least_bytes, tensor.role == Role::temporary);
  add("total", format_count(hbm.transfers) + " DMAs", hbm, hbm.least_bytes, false);
  return table.text();
}

std::string vmem_text(const driver::VmemFigures& vmem) {
  Table table("llr");
  table.add_heading(
      {fmt::format("VMEM: {} of the {} limit ({})", format_bytes(vmem.used_bytes()), format_bytes(vmem.limit_bytes),
                   format_share(share_of(vmem.used_bytes(), vmem.limit_bytes)))});
  for (const driver::VmemBuffer& buffer : vmem.buffers)
    table.add({buffer.name, buffer.type, format_bytes(buffer.bytes)});
  table.add({"spills", "values beyond the registers", bytes_or_dash(vmem.spill_bytes)});
  table.add({"reserved", "by the TPU's compiler", bytes_or_dash(vmem.reserved_bytes)});
  return table.text() +
         fmt::format("  Traffic: {} read, {} written\n", format_bytes(vmem.read_bytes), format_bytes(vmem.write_bytes));
}

}  // namespace

std::string report_text(const Report& report) {
  std::string opening = styled(Style::bold, headline_of(report)) + "\n";
  if (report.verification) opening += verification_text(*report.verification, report.stages.size() > 1);
  const std::string chips = report.slice ? "\n" + slice_text(*report.slice, report.chip.figures) : "";
  const std::vector<std::string> paragraphs{opening + notes_text(notes_on(report)),
                                            job_text(report) + stages_text(report) + chips,
                                            verdict_text(verdict_on(report)) + headroom_text(report),
                                            units_text(report) + lines_text(report),
                                            hbm_text(report.hbm),
                                            vmem_text(report.vmem)};
  return join(paragraphs, "\n");
}

int exit_status_of(const Report& report) {
  if (!report.verification || report.verification->passed) return 0;
  std::vector<std::string> wrong;
  for (const driver::OutputComparison& output : report.verification->outputs) {
    if (!output.passed) wrong.push_back(output.name);
  }
  print_problem("error", fmt::format("{} computed wrong values in {}; see the worst elements in its report",
                                     report.kernel, join(wrong)));
  return 1;
}

}  // namespace tpusim::cli
