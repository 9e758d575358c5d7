// What the fuzzers do with a program that a parser has accepted.
#pragma once

#include "isa/chip.hpp"
#include "isa/program.hpp"

namespace tpusim::testing {

// Two cores, and small memories so that what fits runs quickly.
const Chip& small_chip();

// Aborts unless the program survives both its stored forms and, if it is small enough to run, takes the same cycles
// with values as without.
void exercise(const Program& program);

}  // namespace tpusim::testing
