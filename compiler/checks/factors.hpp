// What each scalar register is provably a multiple of, by the kind of reasoning that the TPU's compiler uses.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.hpp"

namespace tpusim::compiler {

// By register: a number that divides every value which it ever holds. That is 0 if it only holds 0.
std::vector<int64_t> find_factors(const Stage& stage);

}  // namespace tpusim::compiler
