// The kernels and collectives that one chip runs for one part of a model, and the arrays that pass between them.
// The schedule and the memory both follow from who reads and writes each array.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isa/settings.hpp"
#include "sim/interconnect/topology.hpp"

namespace tpusim::transformer {

struct KernelCall {
  std::string kernel;
  Settings shape;
  Settings params;
  std::vector<std::string> stages;  // those that count, where the kernel has them; all if empty
  bool has_bias = false;
  std::vector<int32_t> group_sizes;  // of a grouped product; even if empty
  int64_t launches = 1;
};

// The chips that take part in a collective. The last two are the parts of one of the first two.
enum class Along : uint8_t { data, model, expert, beside_experts };

struct Exchange {
  sim::Collective collective = sim::Collective::all_gather;
  double bytes = 0;
  Along along = Along::model;
  bool moves_weights = false;  // or their gradients. Activations go first where the two share links.
};

using ArrayId = size_t;

struct Array {
  enum class Use : uint8_t { activation, weights, weight_gradient };

  double bytes = 0;  // 0 where the memory is counted elsewhere
  Use use = Use::activation;
};

struct Operation {
  std::string name;
  std::variant<KernelCall, Exchange> work;
  std::vector<ArrayId> reads;
  std::vector<ArrayId> writes;
  bool in_place = false;     // it writes over the arrays that it is the last to read
  double scratch_bytes = 0;  // of HBM, while it runs
  std::string pass;          // forward, recompute, backward or update
};

// One pass through layers that are alike, or what stands before or after them.
struct Block {
  int64_t repeats = 1;
  std::vector<Array> arrays;
  std::vector<Operation> operations;
  // For each repeat, the activations that wait for the backward pass: in HBM, on their way to the host, and back.
  double kept_bytes = 0;
  double offloaded_bytes = 0;
  double reloaded_bytes = 0;
};

}  // namespace tpusim::transformer
