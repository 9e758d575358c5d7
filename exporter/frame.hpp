// The parts of a module around its kernels: the docstring and the facts at its top, and the helpers from runtime/.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "exporter/python/text.hpp"

namespace tpusim::exporter {

// From the docstring to the constants. `code` is the rest of the module, so that it imports only what that needs.
std::string module_head(const driver::CompiledJob& compiled, const std::vector<std::string>& warnings,
                        std::string_view code);

std::string helpers_used_by(std::string_view code);

// What runs when the module is a script. `read_inputs` names the inputs that the kernels read.
std::string module_script(const driver::CompiledJob& compiled, const std::string& function, const NameSet& read_inputs);

}  // namespace tpusim::exporter
