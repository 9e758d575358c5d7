#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "cli/arguments/job.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/notes.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/sweep.hpp"
#include "cli/text/terminal.hpp"
#include "studies/sweep/document.hpp"
#include "studies/sweep/files.hpp"
#include "studies/sweep/interruption.hpp"
#include "studies/sweep/notes.hpp"
#include "studies/sweep/runner.hpp"
#include "studies/sweep/sweep.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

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
  sweep::Options options{.runner = runner_of(arguments)};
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

sweep::Files sweep_files_of(const Arguments& arguments) {
  sweep::Files files{.page = arguments.value("html"), .csv = arguments.value("csv")};
  if (const auto folder = arguments.value("out")) {
    make_folder(*folder);
    files.document = std::filesystem::path(*folder) / "sweep.json";
  }
  files.check();
  return files;
}

// The job or model file to sweep, or else the document of points that --rank names.
using SweepInput = std::variant<driver::Job, transformer::ModelFile, Json>;

SweepInput sweep_input_of(const Arguments& arguments) {
  if (const auto file = arguments.value("rank")) {
    if (!arguments.operands.empty()) refuse("--rank takes the place of a job; drop {}", arguments.operands[0]);
    for (const char* flag : {"set", "runner", "scheduler"}) {
      if (arguments.has(flag)) refuse("--rank runs nothing; drop --{}", flag);
    }
    return SweepInput(std::in_place_type<Json>, read_json(*file));
  }
  if (arguments.operands.empty()) refuse("JOB is missing. For example: tpusim sweep flash_attention");

  // The runner's replies follow the job on standard input.
  const bool is_first_line = arguments.operands[0] == "-" && arguments.values("runner") == sweep::parent_runner;
  std::string line;
  if (is_first_line) std::getline(std::cin, line);
  auto loaded = is_first_line ? transformer::read_job_or_model(parse_json(line, "the job"), ".", "the job")
                              : transformer::load_job_or_model(arguments.operands[0]);
  return std::visit(
      [&]<typename File>(File& file) {
        apply_assignments(file, arguments.values("set"));
        return SweepInput(std::in_place_type<File>, std::move(file));
      },
      loaded);
}

sweep::Ranking ranking_of(const SweepInput& input, const Arguments& arguments, const sweep::Options& options) {
  if (const auto* job = std::get_if<driver::Job>(&input)) return sweep::sweep_job(*job, options);
  if (const auto* file = std::get_if<transformer::ModelFile>(&input)) return sweep::sweep_model(*file, options);
  return sweep::rank_timed(std::get<Json>(input), *arguments.value("rank"));
}

// What an interrupted sweep leaves unwritten, and how to go on.
std::string way_to_go_on(const sweep::Files& files, const Arguments& arguments) {
  std::vector<std::string> names;
  for (const auto& file : {files.csv, files.page, files.document}) {
    if (file) names.push_back(shown_path(*file));
  }
  const std::string unwritten = names.empty() ? "" : ", and did not write " + join(names);
  const std::optional<std::string> folder = arguments.value("out");
  return fmt::format("the sweep was interrupted{}; {}", unwritten,
                     folder
                         ? fmt::format("its finished points are kept in {}, and the same command resumes it", *folder)
                         : "run it again with --out DIR, which keeps finished points so that it can be resumed");
}

// Returns the exit status.
int print_verdict(const sweep::Ranking& ranking, bool as_json) {
  const sweep::Verdict verdict = verdict_on_best(ranking);
  if (as_json) {
    write_document(ranking, sweep::Layout::indented, print);
  } else if (!verdict.notes.empty()) {
    print("\n" + notes_text(verdict.notes));
  }
  if (verdict.is_wrong) {
    print_problem("error", as_json ? verdict.notes.back().text : "the best point is wrong");
  } else if (as_json && ranking.verification_error) {
    print_problem("warning", verdict.notes.back().text);
  }
  return verdict.is_wrong ? 1 : 0;
}

int run_sweep(const Arguments& arguments) {
  sweep::Options options = sweep_options_of(arguments);
  const SweepInput input = sweep_input_of(arguments);
  const sweep::InterruptionGuard guard;
  sweep::Files files = sweep_files_of(arguments);
  ProgressBar bar;
  options.progress = bar.progress();

  sweep::Ranking ranking = ranking_of(input, arguments, options);
  // The files of an earlier, whole sweep are worth more than part of this one.
  const sweep::Files unwritten = ranking.is_complete ? sweep::Files() : std::exchange(files, {});
  const auto* job = std::get_if<driver::Job>(&input);
  const bool verifies = job != nullptr && !arguments.has("timing-only");
  if (verifies) {
    ranking.verification_error = sweep::mishap("its run with values had not finished");
    files.save_before_verifying(ranking);
  } else {
    files.save(ranking);
  }
  if (!arguments.has("json")) print(ranking_text(ranking, arguments.has("all")));

  if (verifies) {
    sweep::verify_best(ranking, *job, options);
    files.save(ranking);
  }
  const int status = print_verdict(ranking, arguments.has("json"));
  if (!ranking.is_complete) print_problem("warning", way_to_go_on(unwritten, arguments));
  return status;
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
                    {"time-limit", "SECONDS",
                     fmt::format("for each point, and for verifying the best; {:g} by default", defaults.time_limit_s)},
                    {"max-points", "N", fmt::format("refuse a larger sweep; {} by default", defaults.max_points)},
                    {"scheduler", "ADDRESS", "time the points on a Dask cluster"},
                    {"runner", "PROGRAM",
                     "time the points with a program that reads and writes JSON lines; - is the caller"},
                    {"rank", "FILE", "in place of JOB: rank points that were timed elsewhere"},
                    json_flag()},
          .examples = {"flash_attention --set shape.q_len=4096", "configs/sweeps/flash_blocks.json --html sweep.html",
                       R"(matmul --set 'sweep.chip=["v5e", "v6e"]' --set tune=true --out results)"},
          .run = run_sweep};
}

}  // namespace tpusim::cli
