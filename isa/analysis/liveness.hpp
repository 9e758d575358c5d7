// How long each tile register lives.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim {

struct Lifetime {
  int first = -1;        // the first instruction that names the register
  int last = -1;         // the last one
  bool is_local = true;  // written once, and then read in that region only
};

// By tile register.
std::vector<Lifetime> find_lifetimes(const Stage& stage);

}  // namespace tpusim
