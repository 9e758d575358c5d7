// Cycles by cause, as reports and traces hold them.
#pragma once

#include "sim/events.hpp"
#include "support/json_fwd.hpp"

namespace tpusim::driver {

Json causes_json(const sim::CyclesByCause& causes, bool with_zeros);
// A cause that is missing counts 0.
sim::CyclesByCause read_causes(const Json& object);

}  // namespace tpusim::driver
