// Runs a job, or a kernel written in the test, through the driver.
//
//   const auto ran = run_job(R"({"kernel": "matmul", "shape": {"m": 256, "k": 256, "n": 256}})");
//   CHECK(ran.verified());
//
//   const auto ran = run_kernel("kernel twice(x: f32[8, 128]) -> (y: f32[8, 128]): ...", {{"x", x}});
//   CHECK(ran.floats("y")[0] == 2 * x.floats()[0]);
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/run/run.hpp"

namespace tpusim::testing {

struct Ran : driver::Result {
  driver::CompiledJob compiled;

  [[nodiscard]] bool verified() const { return verification && verification->passed; }
  [[nodiscard]] std::vector<float> floats(const std::string& output) const { return outputs.at(output).floats(); }
  [[nodiscard]] std::vector<int32_t> integers(const std::string& output) const { return outputs.at(output).integers(); }
  // A number of the report, by JSON pointer: "/hbm/tensors/q/read_bytes".
  [[nodiscard]] double figure(const std::string& pointer) const;
  [[nodiscard]] Json report() const;
};

inline const driver::RunOptions timing_only{.simulation = {.timing_only = true}};

// From JSON text. Paths start at the project's root.
driver::Job job_from(const std::string& json, const Tensors& inputs = {});
// The source may be indented as a whole. It is named test.tile, or test.tasm for assembly.
// `json` holds the job's other keys. Dimensions that nothing gives take their example values.
driver::Job kernel_job(const std::string& source, const Tensors& inputs = {}, const std::string& json = "{}");
driver::Job assembly_job(const std::string& source, const Tensors& inputs = {}, const std::string& json = "{}");

Ran run_job(const driver::Job& job, const driver::RunOptions& options = {});
Ran run_job(const std::string& json, const driver::RunOptions& options = {});
Ran run_kernel(const std::string& source, const Tensors& inputs = {}, const std::string& json = "{}",
               const driver::RunOptions& options = {});

// A new folder that is removed with its contents.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }
  // Returns the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tpusim::testing
