#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "compiler/syntax/parser.hpp"
#include "driver/job/compiled_job.hpp"
#include "driver/job/kernel_source.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

namespace fs = std::filesystem;
using Files = std::map<fs::path, std::string>;

// The folder's name, changed where it must be to make a name in the kernel language.
std::string kernel_name(const fs::path& folder) {
  std::string name = resolve_path(".", folder / "any").parent_path().filename();

  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return compiler::is_name(name) ? name : "kernel_" + name;
}

driver::Job original_job(const std::optional<std::string>& library_kernel) {
  if (!library_kernel) {
    driver::Job job = driver::example_job("starter.tile");
    job.kernel_text = find_embedded("kernels/examples/starter.tile");
    return job;
  }
  if (driver::kernel_file_form(*library_kernel)) refuse("--from takes a library kernel; `tpusim kernels` lists them");
  return driver::example_job(*library_kernel);
}

// The kernel under its new name, the library's files that it imports, and a job.
Files files_of(const driver::CompiledJob& original, const std::string& name) {
  std::string source = original.sources.front().text;
  const std::string heading = "kernel " + original.signature.name + "(";
  source.replace(source.find(heading), heading.size(), "kernel " + name + "(");
  const Json job{{"format", 1},
                 {"chip", original.chip().name},
                 {"kernel", name + ".tile"},
                 {"shape", driver::to_json(original.job.shape)},
                 {"tiling", driver::to_json(original.job.tiling)}};
  Files files{{name + ".tile", source}, {name + ".json", write_json(job)}};
  for (const compiler::SourceFile& part : std::span(original.sources).subspan(1)) {
    files[fs::path(part.name).lexically_relative("kernels")] = part.text;
  }
  return files;
}

// Quoted for a shell, if it must be.
std::string as_word(const std::string& path) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

int create(const Arguments& arguments) {
  const fs::path folder = arguments.operands[0];
  if (folder.empty()) refuse("NAME is empty. For example: tpusim new my_kernel");
  const std::string name = kernel_name(folder);
  std::optional<std::string> from = arguments.value("from");
  if (!from && std::ranges::count(driver::library_kernel_names(), name) > 0) from = name;

  const Files files = files_of(driver::compile_job(original_job(from)), name);

  for (const auto& [file, text] : files) {
    std::error_code absent;
    if (!fs::exists(fs::symlink_status(folder / file, absent))) continue;
    refuse("{} exists, so nothing was written; choose another name", (folder / file).string());
  }
  for (const auto& [file, text] : files) {
    make_folder((folder / file).parent_path());
    write_file(folder / file, text);
    print(printable("Wrote " + (folder / file).string()) + "\n");
  }
  print(printable("Run it with: tpusim run " + as_word(folder / (name + ".json"))) + "\n");
  return 0;
}

}  // namespace

Command new_command() {
  return {.name = "new",
          .operands = {"NAME"},
          .summary = "Write a starter kernel and job, or a copy of a library kernel to edit.",
          .details =
              "They go in the folder NAME. No file is ever replaced. A library kernel's own name gives a copy of it.",
          .flags = {{"from", "KERNEL", "copy this library kernel, with the files that it imports"}},
          .examples = {"my_kernel", "my_attention --from flash_attention"},
          .run = create};
}

}  // namespace tpusim::cli
