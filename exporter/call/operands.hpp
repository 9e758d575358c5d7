// Which arrays a `pallas_call` takes and gives, and which reference of the kernel each becomes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "exporter/launch/launch.hpp"

namespace tpusim::exporter {

struct BlockAxis {
  int64_t size = 1;
  bool squeezed = false;
  Operand index = int64_t{0};
  int64_t index_step = 1;  // in elements
};

struct CallOperand {
  int tensor = 0;
  Type type;                           // in the shape that the call sees
  const ir::Window* window = nullptr;  // without one, the kernel gets the whole tensor in HBM
  std::vector<BlockAxis> block;

  // Of the kernel's reference.
  [[nodiscard]] Type seen_type() const;
};

struct CallOperands {
  std::vector<CallOperand> inputs;
  std::vector<CallOperand> outputs;
  std::map<size_t, size_t> aliases;  // an input, and the output that starts with its contents
};

// `holds_values` says, by tensor, whether it has contents before the launch. The result points into the launch.
CallOperands plan_operands(const Program& program, const Launch& launch, const std::vector<bool>& holds_values,
                           Findings& findings);

// Pallas has no reference without axes.
Type with_axes(const Type& type, Space space);

}  // namespace tpusim::exporter
