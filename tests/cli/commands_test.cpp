#include <filesystem>
#include <nlohmann/json.hpp>

#include "driver/job/chips.hpp"
#include "driver/tensors/tensor_file.hpp"
#include "harness/catch.hpp"
#include "harness/shell.hpp"

namespace tpusim::testing {
namespace {

namespace fs = std::filesystem;

const std::string small_job = R"({"kernel": "matmul", "shape": {"m": 256, "k": 256, "n": 256}})";

const std::string printing_kernel = R"(kernel twice(x: f32[16, 128]) -> (y: f32[16, 128]):
    grid i: 2
    block x[8, 128] at (i, 0)
    block y[8, 128] at (i, 0)
    print("step", i)
    y[...] = log(x[...])
)";

TEST_CASE("every command has help with an example") {
  const std::string overview = shell("tpusim --help").out;
  for (const std::string command : {
#define COMMAND(name) #name,
#include "../../cli/commands/commands.def"
#undef COMMAND
       }) {
    CHECK_THAT(overview, says("  " + command + " "));
    const Finished help = shell("tpusim " + command + " --help");
    CHECK(help.status == 0);
    CHECK_THAT(help.out, says("Example") && says("\n  tpusim " + command));
  }
  CHECK(shell("tpusim --version").out == "tpusim " TPUSIM_VERSION "\n");
}

TEST_CASE("a wrong command line exits 2 with a way out") {
  const std::map<std::string, std::string> mistakes{{"", "name a command"},
                                                    {"rnu", "did you mean 'run'?"},
                                                    {"run", "JOB is missing"},
                                                    {"run matmul add", "'add' is one argument too many"},
                                                    {"run matmul --timing", "has no option '--timing'"},
                                                    {"run matmul --timing_only", "did you mean '--timing-only'?"},
                                                    {"run matmul --set", "is missing"},
                                                    {"run matmul --set block_m", "give KEY=VALUE"},
                                                    {"run matmul --timing-only --save-outputs out", "drop one of them"},
                                                    {"run absent.json", "cannot read absent.json: No such file"},
                                                    {"compile matmul -o a -o b", "--output is given twice"},
                                                    {"chips v9", "no chip is named 'v9'"}};
  for (const auto& [words, message] : mistakes) {
    INFO(words);
    const Finished finished = shell("tpusim " + words);
    CHECK(finished.status == 2);
    CHECK(finished.out.empty());
    CHECK_THAT(finished.err, says(message));
  }
}

TEST_CASE("a collective is timed on the links of the axes that it names") {
  const auto time_us = [](const std::string& words) {
    return json_of(shell("tpusim collective --json --set mesh.x=2 --set mesh.y=4 " + words))
        .at("time_us")
        .get<double>();
  };
  // Each of two chips sends its half over the one link between them.
  const Json link = json_of(shell("tpusim chips v5e --json")).at("ici");
  const double bytes_per_us = 1e3 * link.at("link_gb_per_s").get<double>() * link.at("efficiency").get<double>();
  CHECK(std::abs(time_us("all_gather 65536k --along x") * bytes_per_us / (32 << 20) - 1) < 0.02);
  CHECK(time_us("all_gather 65536k --along y") > time_us("all_gather 65536k --along x"));

  CHECK_THAT(shell("tpusim collective allgather 8 --set mesh=2").err, says("did you mean 'all_gather'?"));
  CHECK_THAT(shell("tpusim collective all_gather 8").err, says("name the chips"));
  CHECK_THAT(shell("tpusim collective all_gather 8 --set mesh.x=2 --along z").err, says("the mesh has no axis 'z'"));
}

TEST_CASE("each kind of failure has its exit status, and its JSON") {
  const ScratchFolder folder;
  folder.write("log.tile", printing_kernel);
  const std::vector<std::pair<std::string, std::string>> failures{{"fault", "log.tile --trap-nan"},
                                                                  {"input", "matmul --set seed=x"},
                                                                  {"does_not_fit", "matmul --set vmem_limit_mib=0.1"}};
  int status = 0;
  for (const auto& [kind, words] : failures) {
    const Finished finished = shell(folder, "tpusim run --json " + words);
    CHECK(finished.status == ++status);
    const Json error = Json::parse(finished.out).at("error");
    CHECK(error.at("kind") == kind);
    CHECK_THAT(finished.err, says(error.at("message")));
  }
}

TEST_CASE("the report leads with the verdict") {
  const ScratchFolder folder;
  folder.write("job.json", small_job);
  const Finished right = shell(folder, "tpusim run job.json --save-outputs saved");
  CHECK(right.status == 0);
  CHECK(right.err.empty());
  CHECK(right.out.starts_with("matmul on v5e: "));
  CHECK_THAT(right.out, says("\nVerified against the matmul reference"));
  CHECK(driver::read_tensor_type({folder / "saved/out.npy"}, "out") == Type{DType::f32, {256, 256}});

  CHECK_THAT(shell(folder, "tpusim run job.json --timing-only").out, says("\nNot verified: timing only"));
  CHECK_THAT(shell(folder, "tpusim run job.json --no-verify").out, says("\nNot verified: no output was compared"));

  const Finished wrong = shell(folder, "tpusim run job.json --set expected.out=saved/out.npy --set seed=1");
  CHECK(wrong.status == 1);
  CHECK_THAT(wrong.out, says("\nWRONG against the expected files") && says("grid step i=0 j=0"));
  CHECK_THAT(wrong.err, says("wrong values in out"));
}

TEST_CASE("an output with nothing to compare it with is named") {
  const Finished finished = shell(
      "run() { tpusim run rms_norm --set shape.rows=8 --set params.residual=true \"$@\"; }\n"
      "run --save-outputs saved >first && run --set expected.out=saved/out.npy");
  CHECK_THAT(finished.out, says("\nVerified against the expected files") && says("\nNot verified: "));
}

TEST_CASE("a kernel's prints never reach the JSON") {
  const ScratchFolder folder;
  folder.write("log.tile", printing_kernel);
  CHECK_THAT(shell(folder, "tpusim run log.tile").out, says("step 1\n") && says("Not verified: give the job"));
  const Finished finished = shell(folder, "tpusim run log.tile --json");
  CHECK(json_of(finished).at("verification").is_null());
  CHECK_THAT(finished.err, says("step 1\n"));
}

TEST_CASE("a program runs the same from source, assembly and binary") {
  const ScratchFolder folder;
  folder.write("job.json", small_job);
  const Finished made = shell(folder,
                              "tpusim compile job.json --dump-ir >a.tasm && tpusim asm a.tasm && "
                              "tpusim disasm a.tbin -o b.tasm && tpusim compile job.json -o c.tbin");
  REQUIRE(made.status == 0);
  CHECK_THAT(made.err, says("==== after "));
  const Json cycles = json_of(shell(folder, "tpusim run job.json --json")).at("cycles");
  for (const std::string file : {"a.tasm", "a.tbin", "b.tasm", "c.tbin"}) {
    const Json report = json_of(shell(folder, "tpusim run " + file + " --set reference=matmul --json"));
    CHECK(report.at("cycles") == cycles);
    CHECK(report.at("verification").at("passed") == true);
  }
}

TEST_CASE("a write that fails is an error, and leaves the old file") {
  const ScratchFolder folder;
  folder.write("job.json", small_job);
  const std::string old = folder.write("saved/out.npy", "old");
  const Finished finished = shell(folder, "ulimit -f 64; tpusim run job.json --save-outputs saved");
  CHECK(finished.status == 2);
  CHECK_THAT(finished.err, says("cannot write saved/out.npy"));
  CHECK(read_file(old) == "old");
  CHECK(std::distance(fs::directory_iterator(folder / "saved"), {}) == 1);

  CHECK_THAT(shell(folder, "tpusim run job.json --save-outputs job.json/new").err, says("job.json is a file"));
  CHECK_THAT(shell("ulimit -f 1; tpusim compile matmul >a.tasm").err, says("cannot write to standard output"));
}

TEST_CASE("no output replaces the file that the command reads") {
  const ScratchFolder folder;
  const std::string job = R"({"kernel": "softmax", "shape": {"rows": 8, "cols": 128}})";
  const std::string file = folder.write("job.json", job);
  for (const std::string command :
       {"run job.json --html", "run job.json --trace", "compile job.json -o", "sweep job.json --csv"}) {
    CHECK_THAT(shell(folder, "tpusim " + command + " ./job.json").err, says("would overwrite job.json"));
    CHECK(read_file(file) == job);
  }
}

TEST_CASE("compare takes jobs and saved reports") {
  const ScratchFolder folder;
  folder.write("job.json", small_job);
  REQUIRE(shell(folder, "tpusim run job.json --json >saved.json").status == 0);
  const std::string command = "tpusim compare saved.json job.json --set-b shape.m=512";
  const Json ratios = json_of(shell(folder, command + " --json")).at("ratios");
  CHECK(ratios.at("flops") == 2);
  CHECK(ratios.at("hbm_bytes").get<double>() == Approx(5.0 / 3));
  CHECK(shell(folder, command).out.starts_with("A is "));

  folder.write("part.json", R"({"format": 1, "job": {}, "cycles": 1})");
  CHECK_THAT(shell(folder, "tpusim compare part.json job.json").err, says("not a whole report"));
}

TEST_CASE("kernels and chips are listed and described") {
  const Json kernels = json_of(shell("tpusim kernels --json")).at("kernels");
  CHECK(kernels.size() == driver::library_kernel_names().size());
  CHECK_THAT(shell("tpusim kernels flash_attention").out, says("block_k_major is another name for block_kv"));
  CHECK(json_of(shell("tpusim kernels matmul --json")).at("tiling").at("block_m").at("choices").at(0) == 128);

  CHECK(json_of(shell("tpusim chips --json")).at("chips").size() == driver::shipped_chip_names().size());
  CHECK_THAT(shell("tpusim chips 'TPU v5e'").out, says("mxu.count") && says("published") && says("Sources"));
  const Json copied = json_of(
      shell("tpusim chips v5e --json >mine.json && tpusim run matmul --set chip=mine.json --timing-only --json"));
  CHECK(copied.at("cycles") == json_of(shell("tpusim run matmul --timing-only --json")).at("cycles"));
}

TEST_CASE("every example job runs, and the small ones verify") {
  constexpr double most_flops = 2e10;
  constexpr double most_bytes = 1e8;
  for (const fs::path& file : fs::directory_iterator(TPUSIM_SOURCE_DIR "/configs/jobs")) {
    INFO(file);
    const std::string command = "tpusim run '" + file.string() + "' --json";
    const Json timed = json_of(shell(command + " --timing-only"));
    double bytes = 0;
    for (const Json& tensor : timed.at("hbm").at("tensors")) bytes += tensor.at("bytes").get<double>();
    if (timed.at("flops") > most_flops || bytes > most_bytes) continue;
    const Json full = json_of(shell(command));
    CHECK(full.at("verification").at("passed") == true);
    CHECK(full.at("cycles") == timed.at("cycles"));
  }
}

}  // namespace
}  // namespace tpusim::testing
