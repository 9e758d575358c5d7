#include "sim/machine/repeats/plan.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "isa/operands.hpp"

namespace tpusim::sim {
namespace {

// With fewer, recording costs more than replaying saves.
constexpr double fewest_passes = 4;
constexpr double fewest_inner_steps = 16;

// A fault after a replay is worded by a second run, which must neither print nor find its inputs changed.
bool can_run_twice(const Run& run) {
  for (size_t tensor = 0; tensor < run.program.tensors.size(); ++tensor) {
    if (run.known.tensors[tensor] && run.program.tensors[tensor].role == Role::in_out) return false;
  }
  return std::ranges::none_of(run.program.stages, [](const Stage& stage) {
    return std::ranges::count(stage.code, Opcode::print, &Instruction::opcode) > 0;
  });
}

bool can_replay_dma(const Launch& launch, const Instruction& dma) {
  const View& destination = std::get<View>(dma.operands[1]);
  // A second write of a whole tensor may only warn, and the warning names its step.
  const bool may_warn = launch.run.program.lenient && destination.space == Space::hbm &&
                        element_count(destination.type().shape) >= element_count(destination.whole.shape);
  return !carries_values(launch, dma) && !may_warn;
}

bool can_replay(const Launch& launch, const Decoded& work) {
  const Instruction& instruction = launch.stage.code[work.position];
  if (work.kind != Work::Kind::run) return view_of_access(instruction).space == Space::vmem;
  if (work.opcode == Opcode::dma || work.opcode == Opcode::dma_block) return can_replay_dma(launch, instruction);
  if (work.opcode == Opcode::s_store || work.opcode == Opcode::s_read) return false;
  return work.opcode == Opcode::wait || info(work.opcode).unit == Unit::scalar;
}

// Of the one unguarded `step` instruction, if the code from there on never goes back before it and can be replayed.
std::optional<int> find_step_region(const Launch& launch) {
  const std::vector<Instruction>& code = launch.stage.code;
  const std::vector<DecodedRegion>& regions = launch.decoded.regions;
  if (std::ranges::count(code, Opcode::step, &Instruction::opcode) != 1) return std::nullopt;
  int first = 0;
  while (code[regions[first].span.first].opcode != Opcode::step) ++first;
  const Instruction& step = code[regions[first].span.first];
  if (step.guard || step.operands.size() != launch.stage.grid.size()) return std::nullopt;
  for (const DecodedRegion& region : std::span(regions).subspan(first)) {
    if (info(region.last.opcode).cost == Cost::branch && region.target < first) return std::nullopt;
    if (!std::ranges::all_of(region.work, [&](const Decoded& work) { return can_replay(launch, work); }))
      return std::nullopt;
  }
  return first;
}

bool reads_any(const Instruction& instruction, const std::vector<bool>& scalars) {
  bool reads = false;
  for_each_read(instruction,
                Overloaded{[&](ScalarRegister scalar) { reads = reads || scalars[scalar.id]; }, [](TileRegister) {}});
  return reads;
}

// Marks the index, and every register that is computed from a marked one.
void mark_dependents(const Stage& stage, const Operand& index, std::vector<bool>& marked) {
  const auto* seed = std::get_if<ScalarRegister>(&index);
  if (seed == nullptr) return;
  marked[seed->id] = true;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Instruction& instruction : stage.code) {
      if (!has_result(instruction.opcode)) continue;
      const auto* result = std::get_if<ScalarRegister>(&instruction.operands.front());
      if (result != nullptr && !marked[result->id] && reads_any(instruction, marked))
        marked[result->id] = has_grown = true;
    }
  }
}

// Whether a marked register decides a branch within a step.
bool steers_a_step(const Launch& launch, int step_region, const std::vector<bool>& marked) {
  return std::ranges::any_of(std::span(launch.decoded.regions).subspan(step_region), [&](const DecodedRegion& region) {
    return info(region.last.opcode).cost == Cost::branch && region.target != step_region &&
           reads_any(launch.stage.code[region.last.position], marked);
  });
}

// An extent that is only known at run time counts as `unknown`.
double steps_of(std::span<const GridAxis> axes, double unknown) {
  double steps = 1;
  for (const GridAxis& axis : axes) steps *= axis.extent > 0 ? static_cast<double>(axis.extent) : unknown;
  return steps;
}

}  // namespace

// The outer axes are as many as steer no branch, or else as few as give enough passes.
std::optional<RepeatPlan> plan_repeats(const Launch& launch) {
  const Run& run = launch.run;
  const Stage& stage = launch.stage;
  const std::span<const GridAxis> grid = stage.grid;
  const bool is_allowed = run.options.shortcuts.repeats_steps && run.options.timing_only && run.followers.empty();
  if (!is_allowed || launch.sharing.any() || steps_of(grid, fewest_passes) < fewest_passes * fewest_inner_steps)
    return std::nullopt;
  const std::optional<int> step_region = find_step_region(launch);
  if (!step_region || !can_run_twice(run)) return std::nullopt;

  const Instruction& step = stage.code[launch.decoded.regions[*step_region].span.first];
  std::optional<RepeatPlan> plan;
  std::vector<bool> varies(stage.scalar_registers);
  for (int outer = 1; outer < std::ssize(grid); ++outer) {
    mark_dependents(stage, step.operands[outer - 1], varies);
    const double inner_steps = steps_of(grid.subspan(outer), 0);
    const double passes = steps_of(grid.first(outer), fewest_passes * stage.cores) / stage.cores;
    if (passes < fewest_passes || inner_steps < fewest_inner_steps || inner_steps > INT32_MAX) continue;
    if (plan && steers_a_step(launch, *step_region, varies)) break;
    plan = {.step_region = *step_region,
            .outer_axes = outer,
            .inner_steps = static_cast<int64_t>(inner_steps),
            .varies = varies};
  }
  if (!plan) return std::nullopt;
  // The first stretch of a grid and its last differ from the others, so a pass has several.
  plan->stretch_steps =
      std::clamp<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(plan->inner_steps / 16)), 32, 4096);
  for (const Instruction& instruction : stage.code) {
    bool is_followed = reads_any(instruction, plan->varies);
    for_result(instruction,
               Overloaded{[&](ScalarRegister result) { is_followed |= plan->varies[result.id]; }, [](TileRegister) {}});
    plan->is_followed.push_back(is_followed && instruction.opcode != Opcode::step ? 1 : 0);
  }
  for (const TensorUse& use : launch.tensor_uses)
    plan->may_move.push_back(!use.is_written || (!use.is_read && !use.is_written_by_hand));
  return plan;
}

}  // namespace tpusim::sim
