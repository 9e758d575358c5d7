// Follows the writes to HBM, to find blocks that are written twice or never, and uninitialised data in an output.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/checker/write_log.hpp"

namespace tpusim::sim {

// The line of the last DMA to the tensor in the code.
FileLine where_written(const Program& program, int tensor);

// Each check returns what is wrong, if anything. The program must outlive it.
class OutputChecker {
 public:
  explicit OutputChecker(const Program& program) : program_(program), logs_(program.tensors.size()) {}

  std::optional<std::string> note_write(const Place& place, const Writer& writer);
  // `data` is what goes to the place.
  [[nodiscard]] std::optional<std::string> find_uninitialised(const Stage& stage, const Place& place,
                                                              const std::byte* data) const;
  // The same for what the unchecked `load` and its like found outside their buffers.
  [[nodiscard]] std::optional<std::string> find_stray(const Place& place, const std::byte* data,
                                                      const std::string& load) const;
  // One for each output that is not all written.
  std::vector<Warning> find_unwritten();

  // `element` counts within the place.
  [[nodiscard]] std::string describe_uninitialised(const Stage& stage, const Place& place, int64_t element) const;
  [[nodiscard]] std::string describe_unstored(const Stage& stage, const Place& block) const;

 private:
  const Program& program_;
  std::vector<WriteLog> logs_;  // by tensor
};

}  // namespace tpusim::sim
