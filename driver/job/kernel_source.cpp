#include "driver/job/kernel_source.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> library_folders{"kernels/attention", "kernels/experts", "kernels/layers",
                                                          "kernels/slices", "kernels/training"};

std::optional<compiler::SourceFile> library_file(const std::string& path) {
  const std::optional<std::string_view> text = find_embedded(path);
  if (!text) return std::nullopt;
  return compiler::SourceFile{path, std::string(*text)};
}

std::optional<compiler::SourceFile> library_kernel(const std::string& name) {
  for (const std::string_view folder : library_folders) {
    if (auto file = library_file(fmt::format("{}/{}.tile", folder, name))) return file;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> library_kernel_names() {
  std::vector<std::string> names;
  for (const std::string_view folder : library_folders)
    std::ranges::move(embedded_names(folder, ".tile"), std::back_inserter(names));
  std::ranges::sort(names);
  return names;
}

std::optional<KernelForm> kernel_file_form(const std::string& kernel) {
  const std::string extension = lower_case(fs::path(kernel).extension().string());
  if (extension == ".tile") return KernelForm::source;
  if (extension == ".tasm") return KernelForm::assembly;
  if (extension == ".tbin") return KernelForm::binary;
  return std::nullopt;
}

std::string resolve_kernel(const std::string& kernel, const fs::path& folder) {
  if (kernel_file_form(kernel)) return resolve_path(folder, kernel);
  std::string name = lower_case(kernel);
  std::ranges::replace_if(
      name, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  if (!library_kernel(name)) {
    refuse("'{}' is neither a .tile, .tasm or .tbin file nor a library kernel; {}", kernel,
           suggest(name, library_kernel_names(), "`tpusim kernels` lists those"));
  }
  return name;
}

compiler::SourceFile read_kernel(const std::string& kernel, const std::optional<std::string>& text) {
  if (const auto in_library = text ? std::nullopt : library_kernel(kernel)) return *in_library;
  const std::string name = shown_path(kernel);
  const std::string bytes = text ? *text : read_file(kernel);
  return {name, kernel_file_form(kernel) == KernelForm::binary ? bytes : decode_text(bytes, name)};
}

compiler::ImportResolver import_resolver(const std::string& kernel) {
  // Only files that were read from disk import from disk. A library file's name looks like a path, but is not one.
  auto on_disk = std::make_shared<std::set<std::string>>();
  if (kernel_file_form(kernel)) on_disk->insert(shown_path(kernel));

  return [=](std::string module, const std::string& importer) -> std::optional<compiler::SourceFile> {
    std::ranges::replace(module, '.', '/');
    module += ".tile";
    const fs::path beside = fs::path(importer).parent_path();
    if (on_disk->contains(importer)) {
      for (const fs::path& folder : {beside, fs::path(kernel).parent_path()}) {
        const fs::path file = resolve_path(folder, module);
        if (!file_exists(file) || shown_path(file) == importer) continue;
        on_disk->insert(shown_path(file));
        return read_kernel(file);
      }
    } else if (auto sibling = library_file(beside / module)) {
      return sibling;
    }
    if (auto kernel_itself = library_kernel(fs::path(module).replace_extension())) return kernel_itself;
    return library_file("kernels/" + module);
  };
}

Program read_program(const compiler::SourceFile& file) {
  const bool is_binary = kernel_file_form(file.name) == KernelForm::binary;
  return is_binary ? decode_binary(file.text, file.name) : parse_assembly(file.text, file.name);
}

}  // namespace tpusim::driver
