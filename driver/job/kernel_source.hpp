// Finds kernels and their imports, in the library and on disk.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/compile.hpp"

namespace tpusim::driver {

enum class KernelForm : uint8_t { source, assembly, binary };

std::vector<std::string> library_kernel_names();

// By the file's extension. Empty for any other name, a library kernel's included.
std::optional<KernelForm> kernel_file_form(const std::string& kernel);

// A library kernel's usual name, or a file's absolute path. Refuses anything else.
std::string resolve_kernel(const std::string& kernel, const std::filesystem::path& folder);

// `kernel` comes from resolve_kernel(). If there is a `text`, it is used in place of the file's contents.
compiler::SourceFile read_kernel(const std::string& kernel, const std::optional<std::string>& text = std::nullopt);

// Looks beside the importing file, then beside the kernel's, then in the library.
compiler::ImportResolver import_resolver(const std::string& kernel);

// Parses a .tasm file, or decodes a .tbin file.
Program read_program(const compiler::SourceFile& file);

}  // namespace tpusim::driver
