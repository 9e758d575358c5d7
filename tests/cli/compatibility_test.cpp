// Files that a release wrote or read. They are never edited: a new format gets a folder of its own.
#include <fmt/core.h>

#include "harness/catch.hpp"
#include "harness/shell.hpp"

namespace tpusim::testing {
namespace {

const std::string samples = TPUSIM_SOURCE_DIR "/tests/cli/samples/format_1";

void check_opens(const std::string& command, const std::string& expected) {
  const Finished ran = shell("cp -R '" + samples + "/.' . && " + command);
  INFO(command << "\n" << ran.err);
  CHECK(ran.status == 0);
  CHECK_THAT(ran.out, says(expected));
}

TEST_CASE("a binary of format 2 still runs") {
  const std::string binary = "'" + samples + "/../format_2/program.tbin'";
  check_opens("tpusim run --set reference=add " + binary, "Verified against the add reference");
  check_opens("tpusim disasm " + binary, "unchecked_loads");
  check_opens("tpusim disasm " + binary, "split 0 over x");
}

TEST_CASE("every input of format 1 still runs") {
  const std::string verified = "Verified against the add reference";
  check_opens("tpusim run job.json", verified);
  check_opens("tpusim run kernel.tile", verified);
  check_opens("tpusim run program.tasm --set reference=add", verified);
  check_opens("tpusim run program.tbin --set reference=add", verified);
  check_opens("tpusim run kernel.tile --set chip=chip.json", "on sample");
  check_opens("tpusim run kernel.tile --set chip=whole_chip.json", "on whole");
  check_opens("tpusim run slice_job.json", "ring_all_gather on 2 x v5e");
  check_opens("tpusim run slice_program.tasm --set reference=ring_all_gather", "Verified against");
  check_opens("tpusim model model.json --json", "\"step_ms\"");
  check_opens("tpusim model serving_model.json --json", "\"fast_enough\": true");
  for (const std::string file : {"measurements.jsonl", "measurements.csv"})
    check_opens("tpusim validate --json " + file, "\"measured_us\": 2.5");
}

TEST_CASE("every output of format 1 still opens") {
  check_opens("tpusim compare report.json report.json --json", "\"time_us\": 1.0");
  check_opens("tpusim compare slice_report.json slice_job.json --json", "\"sent_bytes\": 4096");
  check_opens("tpusim model model_report.json --json", "\"step_ms\"");
  for (const std::string file : {"report.json", "trace.json.gz", "sweep/sweep.json", "model_report.json",
                                 "slice_report.json", "slice_trace.json.gz", "comparison.json", "function.json"}) {
    check_opens("tpusim view --no-open " + file, file + ".html");
  }
  check_opens("tpusim sweep sweep_job.json --out sweep", "Best of 2 points");
}

TEST_CASE("a newer format is refused") {
  for (const auto& [file, command] :
       std::vector<std::pair<std::string, std::string>>{{"job.json", "run"},
                                                        {"chip.json", "chips"},
                                                        {"kernel.tile", "run"},
                                                        {"program.tasm", "run"},
                                                        {"report.json", "run"},
                                                        {"report.json", "view"},
                                                        {"comparison.json", "view"},
                                                        {"function.json", "view"},
                                                        {"model.json", "model"},
                                                        {"model_report.json", "model"},
                                                        {"measurements.jsonl", "validate"}}) {
    const Finished ran = shell(
        fmt::format(R"(sed -E '1,2s/(format"?:?) 1/\1 2/' '{0}/{1}' >{1} && tpusim {2} {1})", samples, file, command));
    INFO(command << " " << file);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, says("format 2") || says("format is 2"));
  }
}

}  // namespace
}  // namespace tpusim::testing
