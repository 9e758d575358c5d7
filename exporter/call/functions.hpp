// The functions that a `pallas_call` is given.
#pragma once

#include <string>
#include <vector>

#include "exporter/call/call.hpp"
#include "exporter/call/operands.hpp"

namespace tpusim::exporter {

// The buffers that are neither tables nor blocks, if the body uses them.
std::vector<int> scratch_buffers(const Launch& launch);

Statement kernel_function(const std::string& name, const Launch& launch, const CallOperands& operands, Module& module);
// Both leave the function's name out of its header, which begins with the parameters' bracket.
Statement index_map(const Launch& launch, const CallOperand& operand, Module& module);
// It takes the tables as arrays, and gives the grid's extents.
Statement extents_function(const Launch& launch, Module& module);

// Whether the block is placed by element, which in Pallas all its axes then are.
bool counts_elements(const CallOperand& operand);

}  // namespace tpusim::exporter
