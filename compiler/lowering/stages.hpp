// Collects a kernel's stages: their grids, blocks and buffers.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

class Stages {
 public:
  // The program must outlive it.
  explicit Stages(Program& program);

  [[nodiscard]] Builder& builder() { return builder_; }

  // Whether code that is emitted now stands in a run-time branch or loop.
  [[nodiscard]] bool is_conditional();

  void begin(const std::string& name);
  void end();
  // Returns the stages. A kernel without a `stage` statement has one, which takes the kernel's name.
  std::deque<ir::StageCode> finish();

  [[nodiscard]] ir::Spelling& spelling() { return current().spelling; }
  void mark_as_xla() { current().models_xla = true; }

  View add_tensor(HbmTensor tensor);
  View prefetch(const std::string& name, const View& tensor);
  // Returns the index of each axis.
  Values grid(const std::vector<std::string>& names, const Values& extents);
  // The builtin `last`: given a grid axis's index, the highest value that it takes.
  Value last(const Value& index);
  View block(const std::string& name, const View& tensor, const Values& sizes, const Values& index, Space space,
             int64_t copies);
  View scratch(const std::string& name, const TensorType& type, Space space);
  // The stage's one barrier semaphore.
  View barrier();

 private:
  [[nodiscard]] ir::StageCode& current() { return is_open_ ? stages_.back() : outside_; }
  void check_unconditional(std::string_view statement);

  Program& program_;
  ir::StageCode outside_;
  std::deque<ir::StageCode> stages_;
  bool is_open_ = false;
  Builder builder_;
};

}  // namespace tpusim::compiler
