// Which operands of a kernel XLA has put in VMEM before the kernel starts.
//
// XLA leaves in VMEM what it has just computed, up to twice `vmem.operand_mib`. While it computes, it fetches the
// kernel's other operands too, if they are no larger than `vmem.operand_mib` or than what it leaves there. They all
// share the VMEM that lies beyond the kernel's default limit, the smallest first.
#pragma once

#include <vector>

#include "isa/chip.hpp"
#include "isa/program.hpp"

namespace tpusim {

// Sets `in_vmem`. Both lists index the program's tensors, and an operand that the kernel writes stays in HBM.
void place_operands(Program& program, const std::vector<int>& computed, const std::vector<int>& given,
                    const Chip& chip);

}  // namespace tpusim
