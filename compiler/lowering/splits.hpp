// How a kernel's tensors are split among the chips: as the job says, or else as `split(...)` in the signature does.
// A dimension that sizes a split axis is whole in the job, and one chip's share inside the kernel.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/request.hpp"
#include "compiler/syntax/sources.hpp"
#include "compiler/syntax/tree.hpp"
#include "isa/program.hpp"

namespace tpusim::compiler {

// One axis, or all of them for "chips". Without a mesh there are none. Refuses an unknown name.
std::vector<int> mesh_axes_named(const Mesh& mesh, const std::string& name);

// `rows`, given `rows` or `split(rows, "x")`.
const Expression& without_split(const Expression& size);

class Splits {
 public:
  // Whether the condition in a tensor's type is true.
  using Holds = std::function<bool(const Expression&)>;

  // The request must outlive it.
  Splits(const Statement& kernel, const Request& request, const Sources& sources, const Holds& holds);

  [[nodiscard]] const std::vector<Split>& of_tensor(const std::string& name) const { return tensors_.at(name).splits; }
  [[nodiscard]] int64_t parts_of(const std::string& dimension) const;

  // Each refuses a size that does not divide.
  [[nodiscard]] int64_t share_of(const std::string& dimension, int64_t whole) const;
  [[nodiscard]] Shape shard_of(const std::string& input, Shape whole) const;
  // Refuses a tensor that is not split along a dimension that another one is.
  [[nodiscard]] Type whole_of(const std::string& tensor, Type shard) const;

 private:
  struct Declared {
    std::vector<Split> splits;
    std::vector<std::string> dimensions;  // by axis: the name that sizes it alone, or ""
  };
  struct Share {
    int64_t parts = 1;
    std::string tensor;  // one that is split so
  };

  void declare(const Statement& tensor, std::span<const Expression> sizes, const Sources& sources);

  const Request& request_;
  std::map<std::string, Declared> tensors_;
  std::map<std::string, Share> dimensions_;
};

}  // namespace tpusim::compiler
