#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "studies/accuracy/calibration.hpp"
#include "studies/accuracy/validation.hpp"

namespace tpusim::testing {
namespace {

std::vector<accuracy::Measurement> measurements_from(const std::string& text) {
  const ScratchFolder folder;
  return accuracy::read_measurements(folder.write("times.jsonl", text));
}

// Times from a chip whose figures are known, as if they had been measured.
std::vector<accuracy::Measurement> measurements_of_known_chip(const std::string& figures) {
  std::string text;
  for (const int columns : {256, 1024, 4096}) {
    for (const int rows : {8, 16, 64, 256}) {
      const std::string job = fmt::format(
          R"("kernel": "add", "shape": {{"rows": 1024, "cols": {0}}}, "tiling": {{"block_rows": {1}, "block_cols": {0}}})",
          columns, rows);
      const double time = run_job(fmt::format(R"({{"chip": {{"base": "v5e", {}}}, {}}})", figures, job), timing_only)
                              .figure("/time_us");
      text += fmt::format(R"({{"sweep": "{}", "measured_us": {}, "job": {{{}}}}})", columns, time, job) + "\r\n";
    }
  }
  return measurements_from(text);
}

TEST_CASE("scores agree with a calculation by hand") {
  // The errors are 30%, 0, 25% and 10%. The predicted winner of the sweep really took 110 against 100.
  const std::vector<accuracy::Outcome> outcomes{{"a", 100, 130}, {"a", 110, 110}, {"a", 200, 150}, {"b", 10, 11}};
  const accuracy::Scores scores = accuracy::score(outcomes);
  CHECK(std::abs(scores.median_error - 0.175) < 1e-12);
  CHECK(std::abs(scores.p90_error - 0.3) < 1e-12);
  CHECK(std::abs(scores.rank_correlation.value_or(0) - 0.5) < 1e-12);
  CHECK(std::abs(scores.worst_regret.value_or(0) - 0.1) < 1e-12);

  const std::vector<accuracy::Outcome> tied{{"a", 100, 1}, {"a", 150, 1}, {"a", 120, 2}};
  CHECK(accuracy::score(tied).mean_regret == 0.5);
  CHECK_FALSE(accuracy::score(std::span(tied).first(2)).mean_regret);
}

TEST_CASE("the shipped chips predict the shipped measurements") {
  Json validation = to_json(accuracy::validate_measurements(accuracy::shipped_measurements()));
  const Json& all = validation["all"];
  CHECK(all["median_error"] <= 0.05);
  CHECK(all["p90_error"] <= 0.15);
  CHECK(all["mean_regret"] <= 0.02);
  CHECK(all["worst_regret"] <= 0.08);
  for (const Json& group : validation["groups"]) {
    // One group is known to miss, and docs/accuracy.md says why.
    const bool is_known_miss = group["chip"] == "v4" && group["kernel"] == "flash_attention_backward";
    CHECK((group["rows"] < 3 || group["median_error"] <= 0.1) != is_known_miss);
    if (is_known_miss) CHECK(group["median_error"] <= 0.15);
  }

  for (const std::string& name : driver::shipped_chip_names()) {
    const driver::ChipDescription& chip = driver::shipped_chip(name);
    const auto rows = std::ranges::count_if(validation["rows"], [&](const Json& row) { return row["chip"] == name; });
    const auto fitted =
        std::ranges::count_if(chip.sources, [](const auto& source) { return source.second.basis == "fitted"; });
    CAPTURE(name);
    CHECK(chip.sources.size() == chip_figures().size());
    CHECK(fitted <= std::min<int64_t>(12, rows / 4));
    for (const accuracy::Unknown& unknown : accuracy::fittable_figures()) {
      const double value = chip_figure(unknown.key).get(chip.figures);
      CAPTURE(unknown.key, value);
      if (chip.sources.at(std::string(unknown.key)).basis == "fitted")
        CHECK((value > unknown.low && value < unknown.high));
    }
  }

  INFO(
      "reports quote stale errors; run: build/tpusim validate --summary --json > configs/measurements/validation.json");
  validation.erase("rows");
  CHECK(Json::diff(read_json(TPUSIM_SOURCE_DIR "/configs/measurements/validation.json"), validation).dump() == "[]");
}

TEST_CASE("calibration finds a chip's figures again, whatever they were before") {
  std::vector<accuracy::Measurement> rows =
      measurements_of_known_chip(R"("dma.read_startup_ns": 800, "hbm.read_efficiency": 0.75)");
  const accuracy::CalibrationOptions options{.figures = {"dma.read_startup_ns", "hbm.read_efficiency"}};
  const accuracy::Calibration found = calibrate(rows, options);
  CHECK(std::abs(found.chip.figures.dma.read_startup_ns - 800) < 25);
  CHECK(std::abs(found.chip.figures.hbm.read_efficiency - 0.75) < 0.02);
  CHECK(found.chip.sources.at("hbm.read_efficiency").basis == "fitted");
  CHECK(found.before.median_error > 0.1);
  CHECK(found.after.median_error < 0.01);
  CHECK(found.left_out.value_or(found.before).median_error < 0.02);

  for (accuracy::Measurement& row : rows) row.job.chip.figures.dma.read_startup_ns = 1100;
  CHECK(to_chip_file(calibrate(rows, options).chip) == to_chip_file(found.chip));
}

TEST_CASE("with few rows, the figures that explain them best are fitted") {
  std::vector<accuracy::Measurement> rows = measurements_of_known_chip(R"("dma.read_startup_ns": 800)");
  rows.erase(rows.begin() + 4, rows.end());
  for (accuracy::Measurement& row : rows) row.job.chip.sources.clear();
  const accuracy::Calibration found = calibrate(rows, {.folds = 0});
  REQUIRE(found.fitted.size() == 1);
  // These small copies cannot tell the start-up of a read from that of a write.
  CHECK(found.fitted.front().key.ends_with("startup_ns"));
  CHECK(found.after.median_error < found.before.median_error / 2);
}

TEST_CASE("a figure that the rows say nothing about keeps its value, and a refitted chip counts as modified") {
  std::vector<accuracy::Measurement> rows = measurements_of_known_chip(R"("dma.read_startup_ns": 800)");
  const driver::ChipDescription& shipped = driver::shipped_chip("v5e");
  const accuracy::Calibration found =
      calibrate(rows, {.figures = {"dma.read_startup_ns", "xlu.reduce_cycles_per_vreg"}, .folds = 0});
  const driver::ChipDescription saved = driver::read_chip(to_chip_file(found.chip), ".");
  CHECK(modified_figures(saved) == std::vector<std::string>{"dma.read_startup_ns"});
  CHECK(modified_figures(driver::read_chip(to_chip_file(shipped), ".")).empty());

  rows.front().job.chip = saved;
  CHECK(accuracy::validate_measurements(rows).chips.at(0).chip == "modified v5e");
}

TEST_CASE("a sweep that is left out does not inform its own prediction") {
  std::vector<accuracy::Measurement> rows = measurements_of_known_chip(R"("dma.read_startup_ns": 400)");
  const std::vector<accuracy::Measurement> slower = measurements_of_known_chip(R"("dma.read_startup_ns": 1100)");
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i % 2 == 1) rows[i] = slower[i];
    rows[i].sweep = i % 2 == 1 ? "slower" : "faster";
  }
  const accuracy::Calibration found = calibrate(rows, {.figures = {"dma.read_startup_ns"}});
  CHECK(found.left_out.value_or(found.after).median_error > 1.5 * found.after.median_error);
}

TEST_CASE("bad measurements and fits are refused") {
  const std::string job = R"("job": {"kernel": "softmax", "shape": {"rows": 8, "cols": 128}})";
  const std::string row = "{" + job + R"(, "measured_us": 2})" + "\n";
  CHECK(measurements_from("# a\n/* b */\n" + row + "{" + job + R"(, "measured_us": "3",}, // c)").size() == 2);
  CHECK_THROWS_WITH(measurements_from("[\n" + row + "]"), says("line 1 is not one JSON object; give each"));
  CHECK_THROWS_WITH(measurements_from("\n"), says("has no measurements"));
  CHECK_THROWS_WITH(measurements_from(row + "{" + job + "}"),
                    says(R"(line 2: a measurement needs a "job" and its "measured_us")"));
  CHECK_THROWS_WITH(measurements_from("{" + job + R"(, "measured_us": 0})"), says("give a time in microseconds"));
  CHECK_THROWS_WITH(measurements_from("{" + job + R"(, "measured_ms": 1})"), says("did you mean 'measured_us'"));
  CHECK_THROWS_WITH(calibrate(measurements_from(row + row + row), {}), says("4 measurements for each figure"));
  CHECK_THROWS_WITH(calibrate(measurements_from(row), {.figures = {"clock_ghz"}}),
                    says("not a figure that can be fitted"));
  CHECK_THROWS_WITH(calibrate(accuracy::shipped_measurements(), {}), says("calibrate one at a time, with --chip"));
}

TEST_CASE("a report says whether anything like it was measured") {
  const auto trust = [](const std::string& kernel, const std::vector<std::string>& assignments) {
    driver::Job job = driver::example_job(kernel);
    apply_assignments(job, assignments);
    return run_job(job, timing_only).report()["trust"];
  };
  const Json measured = trust("flash_attention", {});
  CHECK(measured["measured"] == true);
  CHECK(measured["rows"] == 13);
  CHECK_THAT(measured["text"].get<std::string>(), says("on 13 measurements of flash_attention on a real v5e"));

  const auto doubt = [&](const std::string& kernel, const std::vector<std::string>& assignments) {
    const Json unmeasured = trust(kernel, assignments);
    CHECK(unmeasured["median_error"].is_null());
    return unmeasured["text"].get<std::string>();
  };
  CHECK_THAT(doubt("flash_attention_backward", {}),
             says("nothing like this kernel on v5e was measured; ") && says("imported kernels on a real v5e"));
  CHECK_THAT(doubt("flash_attention", {"chip=v3"}), says("nothing like this kernel on v3"));
  CHECK_THAT(doubt("flash_attention", {"chip.mxu.count=8"}), says("nothing like this modified chip"));
  CHECK_THAT(doubt("paged_attention", {"params.kv_dtype=fp8_e4m3"}), says("nothing like fp8_e4m3 in paged_attention"));
}

TEST_CASE("a report on a user's kernel quotes its chip's error on kernels left out of the fit") {
  const Json scores = read_json(TPUSIM_SOURCE_DIR "/configs/measurements/imported.json");
  REQUIRE(scores["chips"].size() >= 4);
  for (const Json& chip : scores["chips"]) {
    const std::string job = Json{{"chip", chip["chip"]}}.dump();
    const Ran ran = run_kernel("kernel mine() -> ():\n    scratch x: f32[8, 128]", {}, job, timing_only);
    const double median = chip["left_out"]["median_error"];
    CHECK_THAT(ran.report()["trust"]["text"].get<std::string>(),
               says(fmt::format("{:.1f}% median error", 100 * median)));
  }
}

}  // namespace
}  // namespace tpusim::testing
