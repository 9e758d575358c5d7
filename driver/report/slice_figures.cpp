#include "driver/report/slice_figures.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "driver/report/causes_json.hpp"
#include "sim/interconnect/wiring.hpp"
#include "support/figures.hpp"

namespace tpusim::driver {

const LinkFigures* SliceFigures::busiest_link() const {
  return links.empty() ? nullptr : &*std::ranges::max_element(links, {}, &LinkFigures::utilization);
}

SliceFigures slice_figures(const CompiledJob& compiled, const traces::Counters& counters, Cycles cycles) {
  SliceFigures slice{compiled.slice.value().name, compiled.program.mesh};
  for (const sim::Axis& axis : compiled.topology()) slice.shape.push_back(axis.length);
  const sim::Wiring wiring(compiled.topology(), slice.mesh);
  for (int chip = 0; chip < std::ssize(counters.chips); ++chip)
    slice.chips.push_back({counters.chips[chip], wiring.coordinates_of(chip)});
  for (const auto& [ends, link] : counters.links)
    slice.links.push_back({ends.first, ends.second, link.bytes, share_of(link.busy, cycles)});
  return slice;
}

Json to_json(const SliceFigures& slice) {
  Json chips = Json::array();
  for (const ChipFigures& chip : slice.chips) {
    chips.push_back({{"coordinates", chip.coordinates},
                     {"cycles", chip.cycles()},
                     {"cycles_by_cause", causes_json(chip.causes, false)},
                     {"flops", chip.flops},
                     {"hbm_read_bytes", chip.hbm.read_bytes},
                     {"hbm_write_bytes", chip.hbm.write_bytes},
                     {"sent_bytes", chip.sent_bytes},
                     {"received_bytes", chip.received_bytes}});
  }
  Json links = Json::array();
  for (const LinkFigures& link : slice.links)
    links.push_back({{"from", link.from}, {"to", link.to}, {"bytes", link.bytes}, {"utilization", link.utilization}});
  return {{"name", slice.name},
          {"shape", slice.shape},
          {"mesh", to_json(slice.mesh)},
          {"chips", std::move(chips)},
          {"links", std::move(links)}};
}

SliceFigures read_slice_figures(const Json& object) {
  SliceFigures slice{object.at("name"), read_mesh(object.at("mesh"), "slice.mesh"), object.at("shape")};
  for (const Json& chip : object.at("chips")) {
    slice.chips.push_back({{read_causes(chip.at("cycles_by_cause")),
                            chip.at("flops"),
                            {chip.at("hbm_read_bytes"), chip.at("hbm_write_bytes")},
                            chip.at("sent_bytes"),
                            chip.at("received_bytes")},
                           chip.at("coordinates")});
  }
  for (const Json& link : object.at("links"))
    slice.links.push_back({link.at("from"), link.at("to"), link.at("bytes"), link.at("utilization")});
  return slice;
}

}  // namespace tpusim::driver
