// The contents of a kernel's constant tensors, as Python.
#pragma once

#include <cstdint>
#include <string>

#include "isa/program.hpp"

namespace tpusim::exporter {

// An expression for the tensor that the simulator generates from this seed. Refuses one that is too long to write out.
std::string constant_array(const HbmTensor& tensor, uint64_t seed);

}  // namespace tpusim::exporter
