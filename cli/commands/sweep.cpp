#include <cstdio>
#include <cstdlib>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/report.hpp"
#include "cli/text/sweep.hpp"
#include "cli/text/terminal.hpp"
#include "driver/report/page.hpp"
#include "studies/sweep/csv.hpp"
#include "studies/sweep/job_subject.hpp"
#include "studies/sweep/model_subject.hpp"
#include "studies/sweep/sweep.hpp"
#include "support/error.hpp"

namespace tpusim::cli {
namespace {

struct Swept {
  Json document;
  sweep::Criteria criteria;
};

int64_t count_flag(const Arguments& arguments, const std::string& flag, int64_t otherwise, int64_t most) {
  if (!arguments.has(flag)) return otherwise;
  const int64_t count = as_integer(*arguments.value(flag), "--" + flag);
  if (count < 1 || count > most) refuse("--{} is {}; give a number from 1 to {}", flag, count, most);
  return count;
}

std::vector<std::string> runner_of(const Arguments& arguments) {
  if (arguments.has("runner") && arguments.has("scheduler")) refuse("--runner and --scheduler clash; keep one");
  if (!arguments.has("scheduler")) return arguments.values("runner");
  const char* python = std::getenv("TPUSIM_PYTHON");
  return {python != nullptr && *python != '\0' ? python : "python3", "-m", "tpusim.cluster",
          *arguments.value("scheduler")};
}

sweep::Options sweep_options_of(const Arguments& arguments) {
  sweep::Options options{.verify = !arguments.has("timing-only"), .runner = runner_of(arguments)};
  options.workers = static_cast<int>(count_flag(arguments, "jobs", options.workers, 1024));
  options.max_points = count_flag(arguments, "max-points", options.max_points, 1'000'000);
  if (const auto limit = arguments.value("time-limit")) {
    options.time_limit_s = as_number(*limit, "--time-limit");
    if (options.time_limit_s <= 0) refuse("--time-limit is {}; give a positive number of seconds", *limit);
  }
  if (const auto folder = arguments.value("out")) {
    options.folder = *folder;
    options.reused = [name = printable(*folder)](size_t count) {
      std::fputs(fmt::format("Reusing {} result{} from {}\n", count, count == 1 ? "" : "s", name).c_str(), stderr);
    };
  }
  return options;
}

Swept rank_file(const Arguments& arguments, const std::string& file) {
  if (!arguments.operands.empty()) refuse("--rank takes the place of a job; drop {}", arguments.operands[0]);
  for (const char* flag : {"set", "runner", "scheduler"}) {
    if (arguments.has(flag)) refuse("--rank runs nothing; drop --{}", flag);
  }
  return {sweep::rank_timed(read_json(file), file), sweep::one_group_criteria()};
}

Swept sweep_operand(const Arguments& arguments, sweep::Options options) {
  if (arguments.operands.empty()) refuse("JOB is missing. For example: tpusim sweep flash_attention");
  ProgressBar bar;
  options.progress = bar.progress();
  auto subject = transformer::load_job_or_model(arguments.operands[0]);
  std::visit([&](auto& file) { apply_assignments(file, arguments.values("set")); }, subject);
  if (const auto* job = std::get_if<driver::Job>(&subject))
    return {sweep::sweep_job(*job, options), sweep::kernel_criteria()};
  return {sweep::sweep_model(std::get<transformer::ModelFile>(subject), options), sweep::model_criteria()};
}

int exit_status_of_best(const Json& best) {
  if (!best.contains("verification_error")) {
    return best.at("report").contains("verification") ? exit_status_of(best.at("report")) : 0;
  }
  const Json& error = best["verification_error"];
  const bool is_wrong = error.at("kind") == "fault";
  print_problem(is_wrong ? "error" : "warning",
                "the best point could not be verified: " + error.at("message").get<std::string>());
  return is_wrong ? 1 : 0;
}

int run_sweep(const Arguments& arguments) {
  const sweep::Options options = sweep_options_of(arguments);
  if (options.folder) make_folder(*options.folder);
  // A file that cannot be written should not cost the sweep.
  for (const char* flag : {"csv", "html"}) {
    if (const auto file = arguments.value(flag); file && !std::filesystem::is_fifo(*file)) OutputFile{*file};
  }

  const auto timed = arguments.value("rank");
  const auto [document, criteria] = timed ? rank_file(arguments, *timed) : sweep_operand(arguments, options);
  if (options.folder) write_file(*options.folder / "sweep.json", write_json(document));
  if (const auto file = arguments.value("csv")) write_file(*file, sweep::write_csv(document, criteria));
  if (const auto file = arguments.value("html")) driver::write_page(*file, document);
  print(arguments.has("json") ? write_json(document) : sweep_text(document, criteria, arguments.has("all")));
  return exit_status_of_best(document.at("best"));
}

}  // namespace

Command sweep_command() {
  const sweep::Options defaults;
  return {.name = "sweep",
          .operands = {"[JOB]"},
          .summary = "Time every point of a job's sweep, or every tiling of its kernel, and rank them.",
          .details = std::string(job_details) + "\nOr it is what `tpusim model` takes, with a sweep.",
          .flags = {set_flag(),
                    {"timing-only", "", "do not run the best point with values to verify it"},
                    {"jobs,j", "N", "worker processes; one for each core by default"},
                    {"out", "DIR", "keep each finished point there, so that the same command resumes"},
                    {"csv", "FILE", "write a row for each point"},
                    {"html", "FILE", "write a page with a heat map, the Pareto front and each point's report"},
                    {"all", "", "list every point, however many there are"},
                    {"time-limit", "SECONDS", fmt::format("for each point; {:g} by default", defaults.time_limit_s)},
                    {"max-points", "N", fmt::format("refuse a larger sweep; {} by default", defaults.max_points)},
                    {"scheduler", "ADDRESS", "time the points on a Dask cluster"},
                    {"runner", "PROGRAM", "time the points with a program that reads and writes JSON lines"},
                    {"rank", "FILE", "in place of JOB: rank points that were timed elsewhere"},
                    json_flag()},
          .examples = {"flash_attention --set shape.q_len=4096", "configs/sweeps/flash_blocks.json --html sweep.html",
                       R"(matmul --set 'sweep.chip=["v5e", "v6e"]' --set tune=true --out results)"},
          .run = run_sweep};
}

}  // namespace tpusim::cli
