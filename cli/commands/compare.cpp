#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/arguments/job.hpp"
#include "cli/arguments/trace.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/comparison.hpp"
#include "cli/text/console_listener.hpp"
#include "cli/text/report.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/page.hpp"
#include "driver/report/report_json.hpp"
#include "support/within.hpp"

namespace tpusim::cli {
namespace {

struct Side {
  driver::Report report;
  Json document;
};

// `side` is 0 for A and 1 for B.
Side side_of(const Arguments& arguments, size_t side) {
  const std::string& operand = arguments.operands[side];
  const std::vector<std::string> own = arguments.values(side == 0 ? "set-a" : "set-b");
  if (own.empty() && !arguments.has("set") && driver::names_json_file(operand)) {
    if (const Json saved = read_json(operand); driver::is_report(saved))
      return {driver::read_report(saved, operand), driver::with_words(saved, operand)};
  }
  driver::Job job = job_of(arguments, side);
  driver::apply_assignments(job, own);
  ProgressBar bar;
  ConsoleListener console(bar, true);
  const driver::RunOptions options{.simulation = {.timing_only = arguments.has("timing-only")},
                                   .verify = !arguments.has("no-verify"),
                                   .listeners = {&console},
                                   .progress = prefixed(side == 0 ? "A: " : "B: ", bar.progress())};
  const driver::CompiledJob compiled = within(job.name, [&] { return driver::compile_to_run(job, options.progress); });
  const driver::Report report = make_report(compiled, run(compiled, options));
  return {report, to_json(report)};
}

int compare(const Arguments& arguments) {
  Side a = side_of(arguments, 0);
  Side b = side_of(arguments, 1);
  const driver::RunComparison comparison{std::move(a.report), std::move(b.report)};
  const Json document = to_json(comparison, std::move(a.document), std::move(b.document));
  print(arguments.has("json") ? write_json(document) : comparison_text(comparison));
  if (const auto page = arguments.value("html")) driver::write_page(*page, document);
  return std::max(exit_status_of(comparison.a), exit_status_of(comparison.b));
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
                    {"no-verify", "", "compute values, but compare them with nothing"},
                    html_flag("the comparison"),
                    json_flag()},
          .examples = {"naive_attention flash_attention", "matmul matmul --set-b tiling.block_k=2048 --timing-only"},
          .run = compare};
}

}  // namespace tpusim::cli
