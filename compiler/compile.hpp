// Turns a kernel's source into a Program, for one shape, set of parameters, tiling and chip.
#pragma once

#include "compiler/request.hpp"

namespace tpusim::compiler {

// Resolves the declarations alone, so it works even for an illegal tiling.
Signature describe(const Request& request);

// Whether the result fits the chip is for check_capacity() to say.
Compiled compile(const Request& request);

}  // namespace tpusim::compiler
