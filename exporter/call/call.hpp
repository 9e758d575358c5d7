// Writes the functions of one launch: its kernel, its index maps, and one that makes the `pallas_call`.
#pragma once

#include <string>
#include <vector>

#include "exporter/launch/launch.hpp"
#include "exporter/python/code.hpp"
#include "exporter/python/text.hpp"

namespace tpusim::exporter {

// What the launches of one module share.
struct Module {
  const Program& program;
  const SourceTexts& sources;
  Findings& findings;
  std::vector<std::string> tensor_names;
  std::vector<bool> holds_values;  // by tensor: before the next launch
  NameSet private_names;           // of the module's functions, without their leading underscore
  int barriers = 0;
};

struct WrittenLaunch {
  std::string definitions;
  std::string function;  // it takes the tensors `reads`, and returns the tensors `writes`
  std::vector<int> reads;
  std::vector<int> writes;
};

WrittenLaunch write_launch(const Launch& launch, Module& module);

}  // namespace tpusim::exporter
