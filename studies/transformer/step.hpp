// One step of a model, as the kernels and collectives that each chip runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "studies/transformer/calls.hpp"
#include "studies/transformer/shard.hpp"

namespace tpusim::transformer {

struct Exchange {
  sim::Collective collective = sim::Collective::all_gather;
  int64_t bytes = 0;
  bool overlaps_next = false;  // the kernel after it does not need its result
};

// A kernel call, or an exchange along the model axis.
struct Operation {
  std::string name;
  std::string pass;  // forward, recompute, backward or update
  std::variant<KernelCall, Exchange> work;
};

// A run of identical layers, or what stands before or after them. Its own exchanges are along the data axis.
struct Block {
  std::string name;
  int64_t repeats = 1;
  std::optional<Exchange> weights;  // before each repeat
  std::vector<Operation> operations;
  std::optional<Exchange> gradients;  // after each
};

std::vector<Block> step_of(const ModelJob& job, const Layout& layout);

}  // namespace tpusim::transformer
