#include "sim/simulate.hpp"

#include "isa/error.hpp"
#include "sim/model/device.hpp"

namespace tpusim::sim {
namespace {

// Calls `visit` with the source of each DMA that brings integers to SMEM, where control flow can read them.
template <typename Visitor>
void for_each_table_source(const Program& program, const Visitor& visit) {
  for (const Stage& stage : program.stages) {
    for (const Instruction& instruction : stage.code) {
      if (info(instruction.opcode).cost != Cost::dma_start) continue;
      const View& destination = std::get<View>(instruction.operands[1]);
      if (destination.space == Space::smem && !is_float(destination.whole.dtype))
        visit(stage, std::get<View>(instruction.operands[0]));
    }
  }
}

void check_tables_are_given(const Program& program) {
  for_each_table_source(program, [&](const Stage& stage, const View& source) {
    const bool is_given = source.space == Space::hbm && (program.tensors[source.index].is_input() ||
                                                         program.tensors[source.index].role == Role::constant);
    if (is_given || source.space == Space::smem) return;
    refuse("{} computes {} and then reads it in SMEM, so its timing depends on values; run it without --timing-only",
           program.name, program.name_of(stage, source));
  });
}

std::byte* contents(const HbmTensor& declared, Tensors& hbm) {
  if (!declared.is_input() && declared.role != Role::constant)
    hbm.insert_or_assign(declared.name, Tensor::poisoned(declared.type));
  const auto found = hbm.find(declared.name);
  if (found == hbm.end() || found->second.type != declared.type)
    refuse("the run needs the input {}: {}", declared.name, to_string(declared.type));
  return found->second.bytes.data();
}

}  // namespace

bool needs_values(const Program& program, int tensor, const Options& options) {
  bool is_needed = !options.timing_only;
  for_each_table_source(program, [&](const Stage& /*stage*/, const View& source) {
    is_needed = is_needed || (source.space == Space::hbm && source.index == tensor);
  });
  return is_needed;
}

Cycles simulate(const Program& program, const Chip& chip, Tensors& hbm, const Options& options,
                std::span<Listener* const> listeners) {
  if (options.timing_only) check_tables_are_given(program);
  Run run{program, chip, options, listeners};
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    run.tensors.push_back(needs_values(program, i, options) ? contents(program.tensors[i], hbm) : nullptr);
  }
  Cycles now = 0;
  for (int stage = 0; stage < std::ssize(program.stages); ++stage) now = run_on_device(run, stage, now);

  if (const auto problem = options.check ? run.outputs.find_unwritten() : std::nullopt) {
    if (!program.lenient) fault("{}\n  at the end, cycle {}", *problem, now);
    run.tell(&Listener::warned, *problem);
  }
  return now;
}

}  // namespace tpusim::sim
