#include "sim/timing/schedule.hpp"

#include "isa/operands.hpp"
#include "sim/timing/bundler.hpp"
#include "sim/timing/list_scheduler.hpp"
#include "sim/timing/units/cross_lane_unit.hpp"
#include "sim/timing/units/matrix_unit.hpp"
#include "sim/timing/units/rearrangement.hpp"
#include "sim/timing/units/scalar_unit.hpp"
#include "sim/timing/units/vector_unit.hpp"
#include "sim/timing/units/vmem_ports.hpp"

namespace tpusim::sim {
namespace {

// Returns the FLOPs of the region's products.
int64_t expand(Expansion& expansion, Region region, const std::vector<bool>& is_fetched) {
  MatrixUnit matrix_unit(expansion, region);
  VmemPorts ports(expansion, is_fetched);
  ScalarUnit scalar_unit(expansion, ports);
  for (int position = region.first; position < region.end; ++position) {
    const Instruction& instruction = expansion.stage.code[position];
    expansion.begin(position);
    switch (info(instruction.opcode).cost) {
      case Cost::product: matrix_unit.multiply(instruction); break;
      case Cost::elementwise:
      case Cost::transcendental: expand_elementwise(expansion, instruction); break;
      case Cost::convert: expand_conversion(expansion, instruction); break;
      case Cost::reduce: expand_reduction(expansion, instruction); break;
      case Cost::gather: expand_gather(expansion, instruction); break;
      case Cost::layout:
      case Cost::transpose:
      case Cost::roll: expand_rearrangement(expansion, instruction); break;
      case Cost::load: ports.load(instruction); break;
      case Cost::store: ports.store(instruction); break;
      case Cost::free:
      case Cost::scalar:
      case Cost::scalar_load:
      case Cost::tile_read:
      case Cost::branch:
      case Cost::step:
      case Cost::dma_start:
      case Cost::semaphore: scalar_unit.expand(instruction); break;
    }
  }
  expansion.finish();
  return matrix_unit.flops();
}

// A wait, or any other use of a semaphore, ends its region, once all else has.
void append_wait(RegionTiming& timing, const Chip& chip) {
  const Cycles cycles = chip.dma.wait_cycles;
  InstructionTiming& wait = timing.instructions.back();
  wait.start = timing.length;
  wait.end = timing.length += cycles;
  for (CyclesByCause* causes : {&wait.causes, &timing.causes})
    (*causes)[static_cast<size_t>(Cause::dma_issue)] += cycles;
  for (const Unit unit : {Unit::scalar, Unit::dma})
    timing.busy[static_cast<size_t>(unit)] += static_cast<double>(cycles);
}

// Notes in a footprint which value spills the most.
class LargestSpill {
 public:
  LargestSpill(const Stage& stage, Footprint& space) : stage_(stage), space_(space) {}

  void consider(int position, int64_t vregs) {
    const Instruction& instruction = stage_.code[position];
    if (vregs <= vregs_ || !is_tile_instruction(instruction.opcode) || !has_result(instruction.opcode)) return;
    vregs_ = vregs;
    space_.largest_spill = stage_.type_of(instruction.operands.front());
    space_.largest_spill_source = instruction.source;
  }

 private:
  const Stage& stage_;
  Footprint& space_;
  int64_t vregs_ = 0;
};

// Calls `visit` with the position of each instruction that makes a tile, and that tile.
template <typename Visitor>
void for_each_tile_made(const Stage& stage, const Visitor& visit) {
  for (int position = 0; position < std::ssize(stage.code); ++position) {
    for_result(stage.code[position],
               Overloaded{[](ScalarRegister) {}, [&](TileRegister tile) { visit(position, tile); }});
  }
}

// A tile of hundreds of megabytes would take long to schedule, so it counts as spilled whole.
void spill_huge_tiles(const Stage& stage, const Chip& chip, Footprint& space) {
  constexpr int64_t huge_bytes = int64_t{256} << 20;
  LargestSpill largest(stage, space);
  for_each_tile_made(stage, [&](int position, TileRegister tile) {
    const int64_t vregs = vreg_count(stage.tile_types[tile.id]);
    if (vregs * vreg_bytes <= std::max(huge_bytes, chip.vmem_bytes())) return;
    largest.consider(position, vregs);
    space.spill_bytes = std::max(space.spill_bytes, vregs * vreg_bytes);
  });
}

std::vector<RegionTiming> schedule_stage(const Stage& stage, const Chip& chip, Footprint& space, int64_t& operations) {
  const std::vector<Region> regions = find_regions(stage);
  const CarriedTiles carried = find_carried_tiles(stage, regions, chip);
  const std::vector<bool> is_fetched = find_fetched_buffers(stage);
  LargestSpill largest(stage, space);
  for_each_tile_made(stage, [&](int position, TileRegister tile) {
    if (carried.homes[tile.id] == Home::spill) largest.consider(position, vreg_count(stage.tile_types[tile.id]));
  });

  std::vector<RegionTiming> timings;
  Graph graph;
  for (size_t i = 0; i < regions.size(); ++i) {
    const Region region = regions[i];
    RegionTiming& timing = timings.emplace_back();
    timing.first_instruction = region.first;
    timing.instructions.resize(region.end - region.first);
    graph.clear();
    Expansion expansion(chip, stage, carried.homes, graph);
    timing.flops = expand(expansion, region, is_fetched);
    operations += graph.size();
    interleave(graph, chip);
    const int64_t spilled = bundle(graph, chip, chip.vpu.registers - carried.held_vregs[i], timing);
    if (info(stage.code[region.end - 1].opcode).cost == Cost::semaphore) append_wait(timing, chip);

    space.spill_bytes = std::max(space.spill_bytes, (carried.spilled_vregs[i] + spilled) * vreg_bytes);
    for (int position = region.first; position < region.end; ++position)
      largest.consider(position, timing.instructions[position - region.first].spilled_vregs);
  }
  return timings;
}

}  // namespace

Schedule schedule_program(const Program& program, const Chip& chip) {
  Schedule schedule;
  for (const Stage& stage : program.stages) {
    Footprint& space = schedule.footprints.emplace_back(lay_out_buffers(stage, chip));
    spill_huge_tiles(stage, chip, space);
    const bool may_fit = space.vmem_bytes() <= chip.vmem_bytes();
    schedule.regions.push_back(may_fit ? schedule_stage(stage, chip, space, schedule.operations)
                                       : std::vector<RegionTiming>());
  }
  return schedule;
}

}  // namespace tpusim::sim
