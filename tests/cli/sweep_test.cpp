#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/catch.hpp"
#include "harness/shell.hpp"

namespace tpusim::testing {
namespace {

namespace fs = std::filesystem;

const std::string matmul = R"("kernel": "matmul", "shape": {"m": 512, "k": 256, "n": 256})";

const std::string scaling_kernel = R"(import factor

kernel scale(x: f32[64, 128]) -> (y: f32[64, 128]):
    tiling rows = 8 in powers_of_two(8, 256)
    size = min(rows, 64)
    grid i: 64 // size
    block x[size, 128] at (i, 0)
    block y[size, 128] at (i, 0)
    y[...] = x[...] * factor()
)";

Finished sweep_of(const std::string& keys, const std::string& flags = "--timing-only --json") {
  const ScratchFolder folder;
  folder.write("job.json", "{" + keys + "}");
  return shell(folder, "tpusim sweep job.json " + flags);
}

Json sweep_json_of(const Finished& finished) {
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return Json::parse(finished.out);
}

Json report_alone(const Json& job) { return run_job(job.dump(), timing_only).report(); }

// One field of every point, as JSON text.
std::string column(const Json& sweep, const std::string& pointer) {
  Json cells = Json::array();
  for (const Json& point : sweep["points"]) cells.push_back(point.value(Json::json_pointer(pointer), Json()));
  return cells.dump();
}

TEST_CASE("a dimension that the inputs settle cannot be swept") {
  const Json sweep = sweep_json_of(sweep_of(R"("kernel": "paged_attention", "inputs": {"lengths": [100, 200]},
      "shape": {"q_heads": 1, "kv_heads": 1, "head_dim": 128, "page_size": 16, "max_kv_len": 256},
      "sweep": {"shape.batch": [2, 64]})"));
  CHECK(column(sweep, "/status") == R"(["ok","invalid"])");
  CHECK_THAT(column(sweep, "/reason"), says("shape.batch cannot be swept: the inputs make it 2"));
}

TEST_CASE("a sweep agrees with single runs, whatever the number of workers") {
  const std::string job = matmul + R"(, "tiling": {"block_m": 128},
      "sweep": {"chip": ["v5e", "v4"], "tiling.block_m": [128, 100, 512]})";
  const Json sweep = sweep_json_of(sweep_of(job, "--json --jobs 1"));
  CHECK(sweep == sweep_json_of(sweep_of(job, "--json --jobs 2")));
  CHECK(column(sweep, "/status") == R"(["ok","invalid","ok","ok","invalid","ok"])");
  CHECK_THAT(sweep["points"][1]["reason"], says("block_m is 100"));
  CHECK(sweep["best"]["report"]["verification"]["passed"] == true);

  REQUIRE(sweep["groups"].size() == 2);
  for (const Json& group : sweep["groups"]) {
    Json alone = Json::parse("{" + matmul + "}");
    alone["chip"] = group["values"]["chip"];
    alone["tiling"]["block_m"] = 128;
    const double own = report_alone(alone)["time_us"];
    alone["tiling"]["block_m"] = 512;
    const double best = std::min<double>(own, report_alone(alone)["time_us"]);
    CHECK(group["best"]["report"]["time_us"] == best);
    CHECK(group["best"]["gain"] == own / best);
  }
}

TEST_CASE("values are lists or ranges, and joined keys move together") {
  const auto values = [](const std::string& key, const std::string& given) {
    return column(sweep_json_of(sweep_of(matmul + R"(, "sweep": {")" + key + "\": " + given + "}")), "/values/" + key);
  };
  CHECK(values("tiling.block_m", R"({"from": 64, "to": 600, "times": 2})") == "[64,128,256,512]");
  CHECK(values("chip.clock_ghz", R"({"from": 0.1, "to": 0.3, "step": 0.1})") == "[0.1,0.2,0.3]");
  CHECK(values("seed", R"({"from": 1, "to": 3})") == "[1,2,3]");
  CHECK(values("tiling.block_m", R"([128.0, "256", 128])") == "[128,256]");

  const Json joined = sweep_json_of(sweep_of(matmul + R"(, "sweep": {"shape.m, shape.n": [128, 256]})"));
  CHECK(column(joined, "/report/flops") == Json({2 * 128 * 256 * 128, 2 * 256 * 256 * 256}).dump());
  const Json chips = sweep_json_of(sweep_of(matmul + R"(, "sweep": {"chip.clock_ghz": [2], "chip": ["v6e"]})"));
  CHECK(chips["best"]["report"]["chip"]["clock_ghz"] == 2);
}

TEST_CASE("a wrong sweep is refused with a way out") {
  const auto [sweep, message] = GENERATE(table<std::string, std::string>({
      {R"("tilling.block_m": [128])", "did you mean 'tiling'"},
      {R"("tiling.blockm": [128])", "did you mean 'block_m'"},
      {R"("chip": ["v5e", "v9"])", "sweep.chip"},
      {R"("tiling.block_m": [])", "sweep.tiling.block_m is an empty list"},
      {R"("tiling.block_m": 128)", "give a list of values"},
      {R"("tiling": {"block_m": [128]})", R"(name each key in full, as "tiling.block_m")"},
      {R"("seed": {"from": 4, "to": 1})", "is empty"},
      {R"("seed": {"from": 1, "to": 4, "times": 1})", R"("times" above 1)"},
      {R"("seed": {"from": 1, "to": 4, "step": 0})", "give a positive number"},
      {R"("seed": [1], "seed,tolerance": [2])", "names seed twice"},
      {R"("tune": [true])", "tune cannot be swept"},
      {R"("seed": {"from": 1, "to": 1e12})", "has 1000000000000 points"},
      {R"("seed": {"from": 1, "to": 200}, "shape.m": {"from": 1, "to": 200})", "40000 points, and the limit is 20000"},
  }));
  const Finished refused = sweep_of(matmul + R"(, "sweep": {)" + sweep + "}");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says(message));
}

TEST_CASE("a tiling key cannot be swept under both its names") {
  const std::string sweep = "tpusim sweep flash_attention --timing-only --set 'sweep.tiling.block_k_major=[128, 256]' ";
  const Finished both = shell(sweep + "--set 'sweep.tiling.block_kv=[512]'");
  CHECK(both.status == 2);
  CHECK_THAT(both.err, says("block_k_major is another name for block_kv, which is swept too"));
  CHECK(shell(sweep + "--set tune=true").status == 0);
}

TEST_CASE("a sweep tells the VMEM limit from the capacity, and exits 3 if nothing fits") {
  const Finished none = sweep_of(matmul + R"(, "sweep": {"vmem_limit_mib": [0.1, 0.2]})");
  CHECK(none.status == 3);
  CHECK_THAT(none.err, says("no point of the sweep fits, of 2 tried"));

  const std::string job = matmul + R"(, "sweep": {"chip": [
      "v5e", {"base": "v5e", "vmem": {"scoped_limit_mib": 1}},
      {"base": "v5e", "vmem": {"scoped_limit_mib": 1, "capacity_mib": 1}}]})";
  const Json sweep = sweep_json_of(sweep_of(job));
  const int64_t needed = cdiv(sweep["best"]["report"]["vmem"]["used_bytes"].get<int64_t>(), 1 << 20);
  CHECK(column(sweep, "/status") == R"(["ok","does_not_fit","does_not_fit"])");
  CHECK(column(sweep, "/needs_vmem_limit_mib") == Json({nullptr, needed, nullptr}).dump());
  CHECK_THAT(sweep_of(job, "--timing-only").out, says("The VMEM limit, not the chip's capacity, rules out 1 point;"));
}

TEST_CASE("an automatic sweep tries each different program once") {
  const Json sweep = sweep_json_of(sweep_of(matmul));
  CHECK(sweep["points"].size() == 3 * 2 * 2);
  CHECK(sweep["points"].back()["values"].dump() ==
        R"({"tiling.block_m":512,"tiling.block_k":256,"tiling.block_n":256})");

  const Json tuned =
      sweep_json_of(sweep_of(matmul + R"(, "tune": true, "sweep": {"tiling.block_k": [128], "seed": [1, 2]})"));
  CHECK(tuned["points"].size() == 2 * 3 * 2);
  CHECK(tuned["groups"].size() == 2);
  CHECK_THAT(sweep_of(matmul, "--max-points 10").err, says("has 150 points"));
}

TEST_CASE("tuning stage by stage finds what the whole product would") {
  // The job's own tiling does not fit.
  const std::string job = R"("kernel": "naive_attention", "vmem_limit_mib": 0.6,
      "shape": {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 256, "kv_len": 256, "head_dim": 128},
      "params": {"dtype": "f32"})";
  const Json staged = sweep_json_of(sweep_of(job));
  const Json whole = sweep_json_of(sweep_of(job + R"(, "sweep": {
      "tiling.block_q": [128, 256], "tiling.block_kv": [128, 256], "tiling.block_q_mix": [128, 256],
      "tiling.block_kv_mix": [128, 256], "tiling.block_rows": {"from": 8, "to": 256, "times": 2}})"));
  CHECK(staged["groups"][0]["baseline"]["status"] == "does_not_fit");
  CHECK(staged["best"]["report"]["cycles"] == whole["best"]["report"]["cycles"]);
  CHECK(staged["points"].size() <= 4 + 6 + 4 + 1);
}

TEST_CASE("only a tiling that upstream accepts is offered for pasting") {
  const std::string job = R"("kernel": "matmul", "shape": {"m": 1024, "k": 256, "n": 256},
      "sweep": {"tiling.block_m": [8, 384]})";
  const Json sweep = sweep_json_of(sweep_of(job));
  CHECK(sweep["best"]["upstream_refusals"] == Json::array({"each block must divide its dimension"}));
  CHECK(sweep["groups"][0]["best_upstream"]["values"]["tiling.block_m"] == 8);
  CHECK_THAT(sweep_of(job, "").out,
             says("Upstream would refuse it") && says("For JAX: block_shape=(8, 256)") && !says("block_shape=(384"));
}

TEST_CASE("each library gets its own line to paste, and a VMEM limit that must be raised is named") {
  const std::string flash = R"("kernel": "flash_attention", "vmem_limit_mib": "max", "tiling": {"block_kv": 2048},
      "shape": {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 4096, "kv_len": 4096, "head_dim": 128},
      "sweep": {"tiling.block_q": [128, 4096], "tiling.block_kv_compute": [2048]})";
  const Json points = sweep_json_of(sweep_of(flash))["points"];
  const std::string sizes = "(block_q=128, block_k_major=2048, block_k=2048, block_b=1)";
  CHECK(points[0]["paste_lines"] ==
        Json{{{"label", "For JAX"}, {"text", "BlockSizes" + sizes}},
             {{"label", "For PyTorch/XLA"}, {"text", "FlashAttention.DEFAULT_BLOCK_SIZES.update" + sizes}}});
  const std::string flag = points[1]["paste_lines"].at(2)["text"];
  REQUIRE(flag.starts_with("LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib="));
  CHECK(1024 * std::stoll(flag.substr(flag.rfind('=') + 1)) > points[1]["report"]["vmem"]["used_bytes"]);

  const std::string ragged = R"("kernel": "ragged_paged_attention", "vmem_limit_mib": "max",
      "shape": {"max_tokens": 8, "max_seqs": 1, "q_heads": 8, "kv_heads": 8, "head_dim": 128, "page_size": 256,
                "max_kv_len": 4096}, "sweep": {"tiling.num_kv_pages_per_block": [16]})";
  CHECK_THAT(sweep_of(ragged, "--timing-only").out, says("=32, vmem_limit_bytes=") && !says("LIBTPU"));
}

TEST_CASE("the document holds each sentence of the terminal") {
  const std::string job = R"("kernel": "matmul", "shape": {"m": 640, "k": 256, "n": 256}, "vmem_limit_mib": 8,
      "sweep": {"tiling.block_m": [8, 1024], "tiling.block_n": [256, 512]})";
  const Json sweep = sweep_json_of(sweep_of(job, "--json"));
  const Json& group = sweep["groups"][0];
  CHECK(sweep["kind"] == "sweep");
  CHECK(sweep["verified"] == true);
  CHECK(sweep["best"]["clamped"] == Json{{"tiling.block_m", 640}});
  CHECK(group["paste"] == "block_shape=(640, 256), block_k=256");
  CHECK_THAT(group["notes"].dump(), says("block_m=1024") && says("runs as 640") && says("Tied points"));

  const std::string text = sweep_of(job, "").out;
  CHECK(text.starts_with(sweep["headline"].get<std::string>()));
  for (const Json& notes : {sweep["notes"], group["notes"]}) {
    for (const Json& note : notes) CHECK_THAT(text, says(note["text"]));
  }
  CHECK(sweep_json_of(sweep_of(job))["verified"] == false);
}

// Timing it takes a fraction of a second, and verifying it minutes.
const std::string slow_to_verify =
    "'" TPUSIM_EXECUTABLE R"(' sweep flash_attention --set shape.q_len=131072 --set shape.q_heads=1 )"
    R"(--set 'sweep.tiling.block_q=[1024, 2048]' )";

TEST_CASE("the ranking is shown and saved before its best is verified") {
  const ScratchFolder folder;
  const auto [signal, status] = GENERATE(table<std::string, std::string>({{"TERM", "143"}, {"KILL", "137"}}));
  const Finished stopped = shell(folder, slow_to_verify + R"(--out out --csv a.csv --html a.html > said &
      until grep -q Pareto said || ! kill -0 $!; do sleep 0.01; done
      kill -)" + signal + " $!; wait $!; echo $? * out/*");
  CHECK(stopped.out == status + " a.csv a.html out said out/points out/sweep.json\n");
  CHECK_THAT(read_file(folder / "a.csv"), says("1024,ok,"));
  const Json sweep = read_json(folder / "out/sweep.json");
  CHECK(sweep["verified"] == false);
  CHECK_THAT(sweep["notes"].back()["text"], says("Not verified"));
  if (signal == "TERM") CHECK_THAT(read_file(folder / "said"), says("Not verified"));
}

TEST_CASE("the time limit covers verification") {
  const Finished finished = shell(slow_to_verify + "--time-limit 2");
  CHECK(finished.status == 0);
  CHECK_THAT(finished.out, says("Best of ") && says("Not verified: it took longer than the limit of 2 s"));
}

TEST_CASE("an interrupted sweep ranks what it has, and spares earlier files") {
  const ScratchFolder folder;
  folder.write("a.csv", "earlier");
  folder.write("job.json", R"({"kernel": "add", "tiling": {"block_rows": 8, "block_cols": 128},
      "chip": {"base": "v5e", "hbm": {"capacity_gib": 4096}}, "shape": {"cols": 8192},
      "sweep": {"shape.rows": [8, 16000000]}})");
  const Finished stopped = shell(folder, "'" TPUSIM_EXECUTABLE R"(' sweep job.json --out out --csv a.csv &
      until ls out/points | grep -q 'json$' || ! kill -0 $!; do sleep 0.01; done
      kill $!; wait $!)");
  CHECK_THAT(stopped.out, says("Best of 1 point") && says("Interrupted") && says("Not verified"));
  CHECK_THAT(stopped.err, says("did not write a.csv, out/sweep.json") && says("the same command resumes it"));
  CHECK(read_file(folder / "a.csv") == "earlier");
}

TEST_CASE("a winner with wrong values exits 1") {
  const Finished wrong = sweep_of(matmul + R"(, "tolerance": 1e-9, "sweep": {"tiling.block_m": [128]})", "");
  CHECK(wrong.status == 1);
  CHECK_THAT(wrong.out, says("WRONG"));
}

TEST_CASE("a point past its time limit fails alone") {
  const Json sweep = sweep_json_of(sweep_of(R"("kernel": "add", "tiling": {"block_rows": 8, "block_cols": 128},
      "chip": {"base": "v5e", "hbm": {"capacity_gib": 4096}}, "shape": {"cols": 8192},
      "sweep": {"shape.rows": [16000000, 8]})",
                                            "--json --time-limit 2"));
  CHECK(column(sweep, "/status") == R"(["failed","ok"])");
  CHECK_THAT(sweep["points"][0]["reason"], says("longer than the limit of 2 s"));
}

TEST_CASE("a killed sweep resumes to the same result") {
  const ScratchFolder folder;
  folder.write("job.json", R"({"kernel": "add", "shape": {"rows": 4096, "cols": 4096},
      "tiling": {"block_rows": 8, "block_cols": 128}, "sweep": {"seed": {"from": 1, "to": 24}}})");
  const std::string sweep = "sweep job.json --timing-only --json --jobs 2";
  const Finished killed = shell(folder, "'" TPUSIM_EXECUTABLE "' " + sweep + R"( --out results &
      until [ $(ls results/points | grep -c 'json$') -ge 2 ] || ! kill -0 $!; do sleep 0.01; done
      kill -9 $!; wait $!; echo $? $(ls results/points | grep -c 'json$'))");
  REQUIRE(killed.out.starts_with("137 "));
  const int kept = std::stoi(killed.out.substr(4));
  CHECK(kept < 24);

  const Finished resumed = shell(folder, "tpusim " + sweep + " --out results");
  CHECK_THAT(resumed.err, says("Reusing " + std::to_string(kept) + " results"));
  CHECK(resumed.out == shell(folder, "tpusim " + sweep).out);
  CHECK(resumed.out == read_file(folder / "results/sweep.json"));
}

TEST_CASE("a result is reused only if nothing that made it has changed") {
  const ScratchFolder folder;
  folder.write("scale.tile", scaling_kernel);
  folder.write("factor.tile", "def factor():\n    return 2\n");
  folder.write("chip.json", R"({"base": "v5e"})");
  folder.write("job.json", R"({"kernel": "scale.tile", "chip": "chip.json", "inputs": {"x": "y.npy"}})");
  REQUIRE(shell(folder, "tpusim run scale.tile --save-outputs .").status == 0);
  const auto reuses_after = [&](const std::string& change) {
    const Finished finished = shell(folder, change + "\ntpusim sweep job.json --out results");
    REQUIRE(finished.status == 0);
    return finished.err.starts_with("Reusing");
  };
  CHECK(!reuses_after(""));
  CHECK(reuses_after(""));
  CHECK(reuses_after("touch *"));
  CHECK(reuses_after("cp y.npy x.npy; sed s/y.npy/x.npy/ job.json > moved; mv moved job.json"));
  CHECK_THAT(read_file(folder / "results/sweep.json"), says("x.npy") && !says("y.npy"));
  CHECK(!reuses_after("echo '# a comment' >> factor.tile"));
  CHECK(!reuses_after(R"(echo '{"base": "v5e", "clock_ghz": 1}' > chip.json)"));
  CHECK(!reuses_after("tpusim run scale.tile --set seed=1 --save-outputs .; mv y.npy x.npy"));
  CHECK(!reuses_after("for file in results/points/*; do echo '{\"format\"' > $file; done"));
  CHECK(!reuses_after("cp '" TPUSIM_EXECUTABLE "' other; echo >> other; tpusim() { ./other \"$@\"; }"));
}

TEST_CASE("a runner takes the place of the workers") {
  const ScratchFolder folder;
  folder.write("job.json", "{" + matmul + R"(, "sweep": {"tiling.block_m": [128, 100, 256]}})");
  const auto with_runner = [&](const std::string& script) {
    folder.write("runner", "#!/bin/sh\n" + script);
    return shell(folder, "chmod +x runner; tpusim sweep job.json --json --runner ./runner");
  };
  const Finished backwards = with_runner(R"(sort -r | while read -r line; do
      job=${line#*\"job\":}
      result=$(printf %s "${job%?}" | ')" TPUSIM_EXECUTABLE R"(' run - --timing-only --json | tr -d '\n')
      printf '%s,"result":%s}\n' "${line%%,*}" "$result"
    done)");
  CHECK(sweep_json_of(backwards) == json_of(shell(folder, "tpusim sweep job.json --json")));

  CHECK_THAT(with_runner("exit 7").err, says("the runner ended with status 7 after 0 of 3 points"));
  CHECK(with_runner(R"(echo '{"error": {"kind": "input", "message": "no queue"}}')").err == "error: no queue\n");
  CHECK_THAT(with_runner("echo hello").err, says("the runner wrote \"hello\""));
  CHECK_THAT(with_runner(R"(echo '{"id": 9, "result": {}}')").err, says("the id 9, which awaits no answer"));
  CHECK_THAT(with_runner(R"(echo '{"id": 0, "result": {}}')").err, says("result for the id 0 is {}"));
  folder.write("runner", "#!/bin/sh\necho \"$@\" >&2");
  CHECK_THAT(
      shell(folder, "chmod +x runner; export TPUSIM_PYTHON=./runner; tpusim sweep job.json --scheduler 'a b;c'").err,
      says("-m tpusim.cluster a b;c\n"));
}

TEST_CASE("ranking marks ties and the Pareto front, and text stays text in CSV") {
  Json report = report_alone(Json::parse("{" + matmul + "}"));
  report.erase("trust");
  Json points;
  for (const auto& [time, vmem] : {std::pair(104, 50), {100, 50}, {106, 40}, {200, 10}, {150, 45}, {100, 60}}) {
    report["time_us"] = time;
    report["vmem"]["used_bytes"] = vmem;
    points.push_back({{"values", {{"size", -time - vmem}}}, {"result", report}});
  }
  points.push_back(Json::parse(R"({"values": {"size": "=1+1"},
      "result": {"error": {"kind": "fault", "message": "@a, \"b\"\nc"}}})"));
  const ScratchFolder folder;
  folder.write("points.json", Json{{"points", points}}.dump());
  const Json sweep =
      sweep_json_of(shell(folder, "tpusim sweep --rank points.json --json --csv out.csv --html out.html"));
  CHECK(sweep["best"]["values"]["size"] == -150);
  CHECK(column(sweep, "/tied") == "[true,true,false,false,false,true,false]");
  CHECK(column(sweep, "/pareto") == "[false,true,true,true,false,false,false]");
  CHECK_THAT(read_file(folder / "out.csv"), says("size,status,time_us,vmem_bytes,") && says("\r\n-154,ok,104,50,") &&
                                                says("\r\n'=1+1,failed,") && says(",\"'@a, \"\"b\"\"\nc\","));
  CHECK_THAT(read_file(folder / "out.html"), says("<html"));

  points[1]["result"]["trust"]["median_error"] = 0.1;
  folder.write("points.json", Json{{"points", points}}.dump());
  CHECK(sweep_json_of(shell(folder, "tpusim sweep --rank points.json --json"))["points"][2]["tied"] == true);

  for (size_t index = 0; index < points.size(); ++index) points[index]["values"]["case"] = index / 3;
  folder.write("points.json", Json{{"points", points}, {"group_by", {"case"}}}.dump());
  const Json groups = sweep_json_of(shell(folder, "tpusim sweep --rank points.json --json"))["groups"];
  REQUIRE(groups.size() == 3);
  CHECK(groups[1]["best"]["values"] == Json{{"size", -160}, {"case", 1}});
  CHECK(groups[2]["best"].is_null());
}

TEST_CASE("each piece of advice gains what it says") {
  const std::string command =
      "tpusim run flash_attention --set tiling.block_q=128 --set tiling.block_kv=128 "
      "--timing-only --advise";
  const Json report = sweep_json_of(shell(command + " --json"));
  REQUIRE(report["advice"].size() >= 2);
  for (const Json& change : report["advice"]) {
    Json job = report["job"];
    job["tiling"] = {{"block_q", 128}, {"block_kv", 128}};
    job.update(change["values"]);
    const Json changed = report_alone(job);
    const std::string cause = change["removes"]["cause"];
    CHECK(change["gain"] == report["cycles"].get<double>() / changed["cycles"].get<double>());
    CHECK(change["gain"] >= 1.01);
    CHECK(change["removes"]["cycles"] ==
          report["cycles_by_cause"][cause].get<int64_t>() - changed["cycles_by_cause"][cause].get<int64_t>());
  }
  CHECK_THAT(shell(command).out, says("Advice") && says("block_q=256") && says("Changes to the kernel itself") &&
                                     says(report["headroom"].at(0)["text"]) && says(report["headroom"][0]["change"]));
}

TEST_CASE("every example sweep runs") {
  std::set<fs::path> files{fs::directory_iterator(TPUSIM_SOURCE_DIR "/configs/sweeps"), {}};
  REQUIRE(files.size() >= 4);
  for (const fs::path& file : files) {
    const Finished finished = shell("tpusim sweep --timing-only --all '" + file.string() + "'");
    INFO(file << finished.err);
    CHECK(finished.status == 0);
    CHECK_THAT(finished.out, says("Best of "));
  }
}

}  // namespace
}  // namespace tpusim::testing
