// How long each tile register lives, and whether it must be kept in VMEM meanwhile.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim {

// A chain of elementwise instructions runs a few vregs at a time, so its values never exist whole. A reduction or a
// product breaks the chain: what is needed again after one has to be kept.
constexpr bool breaks_chain(Opcode opcode) {
  return info(opcode).cost == Cost::reduce || info(opcode).cost == Cost::product;
}

struct Lifetime {
  int first = -1;         // the first instruction that names the register
  int last = -1;          // the last one
  int needed_until = -1;  // later than `last` if a loop or a rearranged copy still needs its elements
  bool is_local = true;   // written once, and then read in that region only
  bool is_kept = false;   // it outlives a chain or a region, and cannot simply be loaded or counted again
};

// By tile register.
std::vector<Lifetime> find_lifetimes(const Stage& stage);

}  // namespace tpusim
