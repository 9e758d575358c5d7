// Installing tpusim, and starting a kernel with it.
#include "driver/job/kernel_source.hpp"
#include "harness/catch.hpp"
#include "harness/shell.hpp"

namespace tpusim::testing {
namespace {

TEST_CASE("an installed tpusim runs a job, a sweep and the viewer from any folder") {
  const Finished ran = shell("built='" TPUSIM_EXECUTABLE "'" + std::string(R"sh(
      set -e
      cmake --install "$(dirname "$built")" --prefix "$PWD/usr"
      mkdir elsewhere && cd elsewhere
      ../usr/bin/tpusim run ../usr/share/tpusim/configs/jobs/softmax_assembly.json --trace trace.json
      ../usr/bin/tpusim sweep softmax --timing-only
      grep -c '<script' "$(../usr/bin/tpusim view trace.json --no-open)"
      test -s ../usr/share/doc/tpusim/docs/tutorial.md)sh"));
  INFO(ran.err);
  CHECK(ran.status == 0);
  CHECK_THAT(ran.out, says("Verified against the softmax reference"));
}

TEST_CASE("new writes a kernel that verifies, whatever its name, and says how to run it") {
  const std::string name = GENERATE("mine", "'2 éx/it'\\''s/'", "while", ".");
  const Finished ran = shell("tpusim new " + name + " >said && eval \"$(sed -n 's/^Run it with: //p' said)\"");
  CHECK(ran.status == 0);
  CHECK_THAT(ran.out, says("Verified against the add reference"));
}

TEST_CASE("a copy of a library kernel takes the same cycles, and uses its own imports") {
  const ScratchFolder folder;
  for (const std::string& kernel : driver::library_kernel_names()) {
    INFO(kernel);
    REQUIRE(shell(folder, "tpusim new " + kernel).status == 0);
    const Ran copy = run_job(driver::load_job(folder / (kernel + "/" + kernel + ".json")), timing_only);
    CHECK(copy.cycles == run_job(driver::example_job(kernel), timing_only).cycles);
    for (const auto& source : copy.compiled.sources) CHECK_THAT(source.name, says(folder / kernel));
  }
}

TEST_CASE("new replaces no file") {
  const ScratchFolder folder;
  const std::string kept = folder.write("mine/mine.tile", "my work");
  const Finished refused = shell(folder, "tpusim new mine --from softmax");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("mine/mine.tile exists, so nothing was written"));
  CHECK(read_file(kept) == "my work");
  CHECK(shell(folder, "ls mine").out == "mine.tile\n");
  CHECK_THAT(shell("tpusim new mine --from sofmax").err, says("did you mean 'softmax'?"));
}

}  // namespace
}  // namespace tpusim::testing
