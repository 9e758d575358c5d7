#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/arguments/job.hpp"
#include "cli/arguments/trace.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/console_listener.hpp"
#include "cli/text/report.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/page.hpp"
#include "driver/report/report.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::cli {
namespace {

struct Measure {
  std::string key;
  std::string label;
  std::vector<std::string> fields;  // of a report, to be summed
  std::string (*format)(double);

  [[nodiscard]] double of(const Json& report) const {
    double sum = 0;
    for (const std::string& field : fields) sum += report.at(Json::json_pointer(field)).get<double>();
    return sum;
  }
};

std::string format_cycles(double cycles) { return format_count(static_cast<int64_t>(cycles)); }

std::vector<Measure> measures() {
  const auto bytes = [](double value) { return format_bytes(static_cast<int64_t>(value)); };
  return {{"time_us", "time", {"/time_us"}, format_time},
          {"cycles", "cycles", {"/cycles"}, format_cycles},
          {"flops", "matrix work", {"/flops"}, [](double value) { return format_metric(value) + "FLOP"; }},
          {"hbm_bytes", "HBM traffic", {"/hbm/read_bytes", "/hbm/write_bytes"}, bytes},
          {"vmem_bytes", "VMEM traffic", {"/vmem/read_bytes", "/vmem/write_bytes"}, bytes},
          {"vmem_used_bytes", "VMEM used", {"/vmem/used_bytes"}, bytes}};
}

Json report_for(const Arguments& arguments, size_t side) {
  const std::string& operand = arguments.operands[side];
  const std::vector<std::string> own = arguments.values(side == 0 ? "set-a" : "set-b");
  if (own.empty() && !arguments.has("set") && driver::names_json_file(operand)) {
    if (Json saved = read_json(operand); driver::is_report(saved)) {
      check_format(saved.value("format", Json()), operand + ": format");
      return saved;
    }
  }
  driver::Job job = job_of(arguments, side);
  driver::apply_assignments(job, own);
  ProgressBar bar;
  const driver::CompiledJob compiled = within(job.name, [&] { return driver::compile_to_run(job, bar.progress()); });
  ConsoleListener console(bar, true);
  const driver::RunOptions options{
      .simulation = {.timing_only = arguments.has("timing-only")}, .listeners = {&console}, .progress = bar.progress()};
  return make_report(compiled, run(compiled, options));
}

std::string verified_text(const Json& report) {
  const Json& verification = report.at("verification");
  if (verification.is_null()) return "no";
  return verification.at("passed") == true ? "yes" : "WRONG";
}

// A key that only one kernel has is no difference between the jobs.
void add_differences(Table& table, const Json& a, const Json& b) {
  for (const char* group : {"shape", "params", "tiling"}) {
    const Json& others = b.at("job").at(group);
    for (const auto& [key, value] : a.at("job").at(group).items()) {
      if (others.contains(key) && others[key] != value)
        table.add({key, setting_text(value), setting_text(others[key])});
    }
  }
}

std::string verdict(const Json& a, const Json& b) {
  const double a_time = a.at("time_us");
  const double b_time = b.at("time_us");
  if (a_time == b_time) return "A and B take the same time";
  return fmt::format("{} is {} as fast as {}", a_time < b_time ? "A" : "B",
                     format_ratio(std::max(a_time, b_time), std::min(a_time, b_time)), a_time < b_time ? "B" : "A");
}

std::string comparison_text(const Json& a, const Json& b) {
  Table table("lrrr");
  const auto add = [&](const Measure& measure) {
    if (measure.of(a) == 0 && measure.of(b) == 0) return;
    table.add({measure.label, measure.format(measure.of(a)), measure.format(measure.of(b)),
               format_ratio(measure.of(b), measure.of(a))});
  };
  table.add_heading({"", "A", "B", "B / A"});
  table.add({"kernel", a.at("kernel"), b.at("kernel")});
  table.add({"chip", chip_label(a), chip_label(b)});
  add_differences(table, a, b);
  table.add({"verified", verified_text(a), verified_text(b)});
  table.add({"bound by", label_of(a.at("bound")), label_of(b.at("bound"))});
  for (const Measure& measure : measures()) add(measure);
  table.add_heading({"Utilization"});
  for (const auto& [unit, share] : a.at("utilization").items())
    add({unit, label_of(unit), {"/utilization/" + unit}, format_share});
  table.add_heading({"Where the cycles went"});
  for (const auto& [cause, cycles] : a.at("cycles_by_cause").items()) {
    add({cause, label_of(cause), {"/cycles_by_cause/" + cause}, format_cycles});
  }
  return styled(Style::bold, verdict(a, b)) + "\n\n" + table.text();
}

Json comparison_json(const Json& a, const Json& b) {
  Json ratios;
  for (const Measure& measure : measures())
    ratios[measure.key] = measure.of(a) > 0 ? Json(measure.of(b) / measure.of(a)) : Json();
  return {{"format", 1}, {"ratios", ratios}, {"a", a}, {"b", b}};
}

int compare(const Arguments& arguments) {
  const Json a = report_for(arguments, 0);
  const Json b = report_for(arguments, 1);
  try {
    print(arguments.has("json") ? write_json(comparison_json(a, b)) : comparison_text(a, b));
    if (const auto page = arguments.value("html")) driver::write_page(*page, comparison_json(a, b));
    return std::max(exit_status_of(a), exit_status_of(b));
  } catch (const Json::exception& error) {
    refuse("{} or {} is not a whole report; save it again with `tpusim run --json` ({})", arguments.operands[0],
           arguments.operands[1], error.what());
  }
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .operands = {"A", "B"},
          .summary = "Show two jobs or saved reports side by side.",
          .details =
              "Each is a job file, a kernel's name or file, or the output of `tpusim run --json`.\n"
              "A report that an option changes is run again.",
          .flags = {set_flag(),
                    {"set-a", "KEY=VALUE", "the same, for A alone", true},
                    {"set-b", "KEY=VALUE", "the same, for B alone", true},
                    {"timing-only", "", "compute no values"},
                    html_flag("the comparison"),
                    json_flag()},
          .examples = {"naive_attention flash_attention", "matmul matmul --set-b tiling.block_k=2048 --timing-only"},
          .run = compare};
}

}  // namespace tpusim::cli
