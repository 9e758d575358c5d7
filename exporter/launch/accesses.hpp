// Which memory and which registers a piece of code touches.
#pragma once

#include <set>
#include <vector>

#include "compiler/ir.hpp"

namespace tpusim::exporter {

namespace ir = compiler::ir;

struct Access {
  const View* view = nullptr;
  bool writes = false;
  const Instruction* instruction = nullptr;
};

// They point into the code.
std::vector<Access> accesses_of(const ir::Block& code);
// The indices of the buffers, or of the tensors.
std::set<int> buffers_used(const ir::Block& code);
std::set<int> buffers_written(const ir::Block& code);
std::set<int> tensors_written(const ir::Block& code);

// Registers, by ir::key_of().
using Keys = std::set<size_t>;
Keys keys_read(const ir::Block& code);
Keys keys_written(const ir::Block& code);
Operand register_of(size_t key);

}  // namespace tpusim::exporter
