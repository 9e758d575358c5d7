// Host references: the textbook formula of each library kernel, in float64, and inputs that exercise it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/expected.hpp"
#include "kernels/reference/mistakes.hpp"
#include "kernels/reference/probes/probe.hpp"

namespace tpusim::reference {

// Changes plain random inputs into ones that expose a bug.
struct Probing {
  void (*apply)(Probe& probe) = nullptr;  // null where random inputs do that already
  std::string_view exercises;             // completes "on inputs that exercise ..."
};

struct Reference {
  std::string_view name;
  Outputs (*formula)(const Arguments& arguments);
  // Names for the axes of its outputs, counted from the last, with spaces between.
  std::string_view axes;
  Probing probing;
  std::span<const Mistake> likely_mistakes;
};

std::vector<std::string> names();
// Refuses an unknown name.
const Reference& find(std::string_view name);

// `settings` holds the job's resolved shape and parameters; one that is absent takes its documented default.
// Refuses inputs that are missing or have the wrong shape.
Outputs compute(std::string_view name, const Tensors& inputs, const Settings& settings, const Options& options = {});
Outputs compute(std::string_view name, const Inputs& inputs, const Settings& settings, const Options& options);

}  // namespace tpusim::reference
