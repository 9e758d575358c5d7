#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "driver/report/comparison.hpp"
#include "driver/report/report_json.hpp"
#include "driver/report/verdict.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/figures.hpp"

namespace tpusim::driver {
namespace {

Report example_report(const std::string& kernel, const std::vector<std::string>& assignments = {}) {
  Job job = example_job(kernel);
  apply_assignments(job, assignments);
  return report_of(job, testing::timing_only);
}

std::string note_text(const std::vector<Note>& notes, const std::string& kind) {
  std::string text;
  for (const Note& note : notes) text += note.kind == kind ? note.text + "\n" : "";
  return text;
}

TEST_CASE("a report that is read back is written the same") {
  Job job = example_job("naive_attention");
  apply_assignments(job, {"shape.q_len=128", "shape.q_heads=1", "chip.mxu.count=2", "tolerance=1e-9"});
  const Json document = Json::parse(write_json(to_json(report_of(job))));
  REQUIRE(document["verification"]["passed"] == false);
  CHECK(document["kind"] == "report");
  CHECK(to_json(read_report(document, "saved.json")) == document);
}

TEST_CASE("a released report gains words, and keeps all that it had") {
  const Json saved = read_json(TPUSIM_SOURCE_DIR "/tests/cli/samples/format_1/report.json");
  const Json worded = with_words(saved, "saved.json");
  for (const Json& change : Json::diff(saved, worded)) CHECK(change["op"] == "add");
  CHECK_THAT(worded["headline"].get<std::string>(), says("add on v5e"));
  CHECK_THAT(worded["stages"][0]["verdict"]["headline"].get<std::string>(), says("Bound by"));

  for (const char* part : {"/bound", "/hbm/tensors", "/stages", "/chip", "/job/tiling", "/utilization"}) {
    Json damaged = saved;
    damaged[Json::json_pointer(part)] = "?";
    CHECK_THROWS_WITH(read_report(damaged, "saved.json"), says("saved.json: this is not a whole report"));
  }
}

TEST_CASE("the headline leads with useful work, which waste cannot raise") {
  const auto causal = [](const std::string& block) {
    return example_report("flash_attention", {"params.causal=true", "shape.q_len=1024", "tiling.block_q=" + block,
                                              "tiling.block_kv=" + block});
  };
  const Report skips = causal("512");
  const Report masks = causal("1024");
  CHECK(skips.useful_share_of_peak() * skips.time_us == Approx(masks.useful_share_of_peak() * masks.time_us));
  CHECK(masks.useful_share_of_peak() == Approx(masks.share_of_peak / 2).epsilon(0.01));
  CHECK_THAT(headline_of(masks),
             says(fmt::format("{} of the bf16 peak in useful work ({} in all)",
                              format_share(masks.useful_share_of_peak()), format_share(masks.share_of_peak))));

  const Report overfetches = example_report("paged_attention", {"inputs.lengths=17"});
  const double needed = static_cast<double>(overfetches.hbm.least_bytes) /
                        (overfetches.time_us * 1e3 * overfetches.chip.figures.hbm.bandwidth_gb_per_s);
  CHECK_THAT(headline_of(overfetches), says(format_share(needed) + " of peak bandwidth in needed traffic"));
  CHECK_THAT(verdict_on(overfetches).remedy, says("16.0x what it needs of k_pages"));
}

TEST_CASE("a note says when padding caps the arrays") {
  const Report padded = example_report("flash_attention", {"chip=v6e"});
  CHECK(padded.mxu_fill == 0.5);
  CHECK(padded.share_of_peak <= padded.mxu_fill * padded.utilization.at(Limit::mxu) * 1.001);
  CHECK_THAT(note_text(notes_on(padded), "padding"), says("fill 50% of the 256 x 256 arrays"));
  CHECK(example_report("flash_attention", {"chip=v6e", "shape.head_dim=256"}).mxu_fill == 1);
  CHECK(note_text(notes_on(example_report("flash_attention")), "padding").empty());
}

TEST_CASE("a remedy follows from the figures") {
  StageReport stage;
  stage.cycles = stage.cycles_by_cause[static_cast<size_t>(sim::Cause::latency)] = 1000;
  stage.grid_steps = 20;
  stage.cores = 2;
  CHECK(verdict_on(stage).evidence == "That is the cause of 100% of the cycles.");
  CHECK_THAT(verdict_on(stage).remedy, says("A grid step lasts 100 cycles"));

  stage.bound = Limit::hbm;
  stage.utilization[Limit::hbm] = 0.9;
  const auto remedy_for = [&](Role role, int64_t size) {
    stage.hbm = {{400, 0}, 100, 1, {{{400, 0}, "x", "", role, size, 100}}};
    return verdict_on(stage).remedy;
  };
  CHECK_THAT(remedy_for(Role::input, 100), says("4.00x the least") && says("larger blocks"));
  CHECK_THAT(remedy_for(Role::input, 1000), says("It reads 4.00x what it needs of x"));
  CHECK_THAT(remedy_for(Role::temporary, 100), says("fusing"));
}

TEST_CASE("a comparison says how its chips differ, and which side is wrong") {
  RunComparison comparison{example_report("add"), example_report("add", {"chip.hbm.bandwidth_gb_per_s=100"})};
  const Json document = to_json(comparison, to_json(comparison.a), to_json(comparison.b));
  const double shipped = comparison.a.chip.figures.hbm.bandwidth_gb_per_s;
  CHECK(document["differences"] ==
        Json::array({{{"group", "chip"}, {"key", "hbm.bandwidth_gb_per_s"}, {"a", shipped}, {"b", 100}}}));
  CHECK(document["b"]["chip"]["overrides"] ==
        Json::array({{{"key", "hbm.bandwidth_gb_per_s"}, {"value", 100}, {"shipped", shipped}}}));
  CHECK(note_text(comparison.notes(), "unverified") == "Not verified: timing only\n");
  CHECK_THAT(note_text(comparison.notes(), "modified_chip"),
             says("(B) Changed from v5e: hbm.bandwidth_gb_per_s is 100"));

  comparison.a.verification.emplace().passed = false;
  CHECK_THAT(comparison.headline(), says("as fast as B, but A is WRONG"));
}

}  // namespace
}  // namespace tpusim::driver
