#include "sim/machine/scalar_core.hpp"

#include "isa/values/scalar.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

// Eigen keeps the panels of a product on the stack.
constexpr size_t stack_bytes = size_t{4} << 20;
constexpr int64_t max_printed_lines = 10'000;

}  // namespace

ScalarCore::ScalarCore(const sc_core::sc_module_name& name, int core) : sc_module(name), at_{.core = core} {
  SC_THREAD(main);
  set_stack_size(stack_bytes);
}

void ScalarCore::launch(Launch& launch) {
  launch_ = &launch;
  at_ = {.core = at_.core, .now = launch.start};
  tally_ = &launch.tallies[at_.core];
  registers_.reset(launch.stage, launch.lifetimes, launch.decoded.literals);
  monitor_.launch(launch);
  recorder_.launch(launch, *tally_);
  launched_.notify(sc_core::SC_ZERO_TIME);
}

void ScalarCore::main() {
  while (true) {
    wait(launched_);
    try {
      run_stage();
    } catch (const Error& error) {
      Run& run = launch_->run;
      const Error located(error.kind(), in_context(run.program, launch_->stage, at_, error.what()));
      if (!run.failure) run.failure = std::make_exception_ptr(located);
    } catch (const std::exception&) {
      launch_->run.fail();
    }
  }
}

void ScalarCore::run_stage() {
  // A step may hold a long loop, during which listeners should still hear that the run goes on.
  constexpr int64_t loops_between_signs = 16;
  Run& run = launch_->run;
  const int regions = static_cast<int>(launch_->decoded.regions.size());
  for (int region = 0; region < regions && !run.failure;) {
    if (region == recorder_.step_region() && repeat_steps()) continue;
    const int next = run_region(region);
    if (next <= region) {
      monitor_.loops();
      if (++loops_ % loops_between_signs == 0) run.tell(&Listener::advanced, 0);
    }
    region = next;
  }
  monitor_.ends();
}

TileUnit& ScalarCore::unit_of(const Instruction& instruction) {
  switch (info(instruction.opcode).unit) {
    case Unit::mxu: return *mxu[0];
    case Unit::eup: return *eup[0];
    case Unit::xlu: return *xlu[0];
    case Unit::vpu: return *vpu[0];
    default: return view_of_access(instruction).space == Space::smem ? *smem[0] : *vmem[0];
  }
}

template <Opcode opcode>
[[gnu::always_inline]] inline void ScalarCore::perform_as(const Decoded& decoded) {
  const auto scalar = [&](size_t operand) -> int32_t& { return registers_.scalars[decoded.scalars[operand]]; };
  if constexpr (opcode == Opcode::s_move) {
    scalar(0) = scalar(1);
  } else if constexpr (opcode == Opcode::s_select) {
    scalar(0) = scalar(scalar(1) != 0 ? 2 : 3);
  } else if constexpr (takes_two_scalars(opcode)) {
    if (is_scalar_division(opcode) && scalar(2) == 0) fault("this divides {} by zero", scalar(1));
    constexpr auto compute = scalar_operations[opcode];
    scalar(0) = static_cast<int32_t>(compute(scalar(1), scalar(2)));
  } else if constexpr (opcode == Opcode::dma || opcode == Opcode::dma_block) {
    if (!fetch_quickly(decoded)) start_dma(launch_->stage.code[decoded.position]);
  } else if constexpr (info(opcode).cost != Cost::branch && info(opcode).cost != Cost::semaphore) {
    if (opcode == Opcode::s_load && load_scalar_quickly(decoded)) return;
    if (decoded.kind != Work::Kind::run) return check_access(decoded);
    execute(launch_->stage.code[decoded.position]);
  }
}

[[gnu::always_inline]] inline void ScalarCore::perform(const Decoded& decoded) {
  switch (decoded.opcode) {
#define INSTRUCTION(name, ...) \
  case Opcode::name:           \
    return perform_as<Opcode::name>(decoded);
#include "isa/instructions.def"
#undef INSTRUCTION
  }
}

int ScalarCore::run_region(int region) {
  at_.region = &launch_->timings[region];
  for (const Decoded& decoded : launch_->decoded.regions[region].work) {
    at_.position = decoded.position;
    if (monitor_.has_suspects()) [[unlikely]] {
      recorder_.abandon();
      monitor_.reaches(launch_->stage.code[decoded.position], registers_.scalars);
    }
    if (recorder_.is_recording()) [[unlikely]]
      recorder_.reaches(decoded, registers_.scalars);
    if (registers_.scalars[decoded.guard] != 0) perform(decoded);
  }
  return end_region(region);
}

inline int ScalarCore::end_region(int number) {
  const DecodedRegion& region = launch_->decoded.regions[number];
  const RegionTiming& timing = *std::exchange(at_.region, nullptr);
  const Decoded& last = region.last;
  at_.position = last.position;
  ++tally_->region_runs[number];
  launch_->run.tell_followers(&Listener::region_ran, at_.core, number, timing, at_.now);
  at_.now += timing.length;

  const Cost cost = info(last.opcode).cost;
  if (cost == Cost::semaphore && registers_.scalars[last.guard] != 0 && !wait_quickly(last))
    use_semaphore(launch_->stage.code[last.position]);
  monitor_.ran(region.span);
  if (cost != Cost::branch) return number + 1;
  const bool is_taken = last.opcode == Opcode::jump ||
                        (registers_.scalars[last.scalars[0]] != 0) == (last.opcode == Opcode::branch_if_set);
  return is_taken ? region.target : number + 1;
}

inline bool ScalarCore::load_scalar_quickly(const Decoded& load) {
  Corners element;
  if (load.views < 0 || !launch_->decoded.accesses[load.views].find(registers_.scalars.data(), element)) return false;
  if (!monitor_.loads_scalar(element)) return false;
  registers_.scalars[load.scalars[0]] = smem->read_word(element);
  return true;
}

void ScalarCore::check_access(const Decoded& access) {
  const Instruction& instruction = launch_->stage.code[access.position];
  Corners place;
  if (access.views >= 0 && launch_->decoded.accesses[access.views].find(registers_.scalars.data(), place)) {
    monitor_.accesses_vmem(instruction, place);
  } else if (access.kind == Work::Kind::check_access) {
    monitor_.accesses(instruction, locate(view_of_access(instruction), registers_.scalars));
  } else {
    monitor_.stores_anywhere(view_of_access(instruction));
  }
}

void ScalarCore::execute(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  const auto operand = [&](size_t i) { return registers_.scalar(operands[i]); };
  if (is_tile_instruction(instruction.opcode)) {
    execute_tile(instruction);
    return;
  }
  switch (instruction.opcode) {
    case Opcode::s_core: registers_.set_scalar(operands[0], within_chip(at_.core)); break;
    case Opcode::s_chip: registers_.set_scalar(operands[0], chip_of(at_.core)); break;
    case Opcode::s_load: {
      const Place place = locate(view_of_access(instruction), registers_.scalars);
      registers_.set_scalar(operands[0], monitor_.accesses(instruction, place) ? smem->read_integer(place) : 0);
      break;
    }
    case Opcode::s_store: {
      const Place place = locate(view_of_access(instruction), registers_.scalars);
      if (monitor_.accesses(instruction, place)) smem->write_integer(place, operand(1));
      break;
    }
    case Opcode::s_read:
      registers_.set_scalar(operands[0], *registers_.value(operands[1], DType::i32).integers());
      break;
    case Opcode::assert_set:
      if (const auto& text = std::get<std::string>(operands[1]); operand(0) == 0) {
        fault("this assertion does not hold{}{}", text.empty() ? "" : ": ", text);
      }
      break;
    case Opcode::assert_multiple: monitor_.promises_multiple(instruction, operand(0)); break;
    case Opcode::step: begin_step(instruction); break;
    case Opcode::print: print_line(instruction); break;
    case Opcode::dma_remote: start_remote_dma(instruction); break;
    default: break;  // perform_as() does the rest, but for those that act when the region has ended
  }
}

void ScalarCore::execute_tile(const Instruction& instruction) {
  if (info(instruction.opcode).unit == Unit::vmem) {
    monitor_.accesses(instruction, locate(view_of_access(instruction), registers_.scalars));
  } else {
    monitor_.computes(instruction);
  }
  unit_of(instruction).execute(*launch_, instruction, registers_);
  registers_.retire(at_.position);
}

void ScalarCore::begin_step(const Instruction& instruction) {
  at_.step.clear();
  for (const Operand& index : instruction.operands) at_.step.push_back(registers_.scalar(index));
  monitor_.begins_step();
  ++tally_->steps;
  launch_->run.tell(&Listener::advanced, 1);
  launch_->run.tell_followers(&Listener::step_began, at_.core, std::span<const int32_t>(at_.step), at_.now);
}

void ScalarCore::print_line(const Instruction& instruction) {
  Run& run = launch_->run;
  if (++run.printed_lines <= max_printed_lines) {
    const std::string whose = run.program.chips() > 1 ? fmt::format("chip {}: ", chip_of(at_.core)) : "";
    run.tell(&Listener::printed, whose + format_print(instruction, registers_, launch_->known.scalars));
  } else if (run.printed_lines == max_printed_lines + 1) {
    run.warnings.add(
        {WarningKind::print_limit, fmt::format("only the first {} printed lines are shown", max_printed_lines)});
  }
}

}  // namespace tpusim::sim
