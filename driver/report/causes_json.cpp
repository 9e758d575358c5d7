#include "driver/report/causes_json.hpp"

#include <nlohmann/json.hpp>

namespace tpusim::driver {

Json causes_json(const sim::CyclesByCause& causes, bool with_zeros) {
  Json object = Json::object();
  for (size_t cause = 0; cause < causes.size(); ++cause) {
    if (with_zeros || causes[cause] != 0) object[sim::cause_names[cause]] = causes[cause];
  }
  return object;
}

sim::CyclesByCause read_causes(const Json& object) {
  sim::CyclesByCause causes{};
  for (size_t cause = 0; cause < causes.size(); ++cause)
    causes[cause] = object.value(sim::cause_names[cause], Cycles{});
  return causes;
}

}  // namespace tpusim::driver
