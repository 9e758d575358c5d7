// Finds NaN in the outputs of a run that has no reference to show it.
#pragma once

#include <optional>

#include "isa/program.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::sim {

// `hbm` holds the inputs and outputs after a run with values. NaN in an input excuses any in the outputs.
std::optional<Warning> find_nan_output(const Program& program, const Tensors& hbm);

}  // namespace tpusim::sim
