#include "sim/machine/scalar_core.hpp"

#include "isa/values/scalar.hpp"
#include "sim/machine/work_list.hpp"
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
  registers_.reset(launch.stage, launch.lifetimes);
  monitor_.launch(launch);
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
  for (int region = 0; region < std::ssize(launch_->regions) && !launch_->run.failure;) {
    const int next = run_region(region);
    monitor_.ran(launch_->regions[region]);
    if (next <= region) monitor_.loops();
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

int ScalarCore::run_region(int region) {
  const std::vector<Instruction>& code = launch_->stage.code;
  const auto is_enabled = [&](const Instruction& instruction) {
    return !instruction.guard || registers_.scalars[instruction.guard->id] != 0;
  };
  const RegionTiming& timing = launch_->timings[region];
  at_.region = &timing;
  for (const Work& work : launch_->work[region]) {
    at_.position = work.position;
    const Instruction& instruction = code[work.position];
    monitor_.reaches(instruction, registers_.scalars);
    switch (work.kind) {
      case Work::Kind::run:
        if (is_enabled(instruction)) execute(instruction);
        break;
      case Work::Kind::check_access:
        monitor_.accesses(instruction, locate(view_of_access(instruction), registers_.scalars));
        break;
      case Work::Kind::store_anywhere: monitor_.stores_anywhere(view_of_access(instruction)); break;
    }
  }
  at_.position = launch_->regions[region].end - 1;
  at_.region = nullptr;
  launch_->run.tell(&Listener::region_ran, at_.core, region, timing, at_.now);
  at_.now += timing.length;

  const Instruction& last = code[at_.position];
  if (info(last.opcode).cost == Cost::semaphore && is_enabled(last)) use_semaphore(last);
  if (info(last.opcode).cost != Cost::branch) return region + 1;
  const bool is_taken = last.opcode == Opcode::jump ||
                        (registers_.scalar(last.operands[0]) != 0) == (last.opcode == Opcode::branch_if_set);
  return is_taken ? launch_->region_of_label[std::get<Label>(last.operands.back()).id] : region + 1;
}

void ScalarCore::execute(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  const auto operand = [&](size_t i) __attribute__((always_inline)) { return registers_.scalar(operands[i]); };
  if (is_tile_instruction(instruction.opcode)) {
    execute_tile(instruction);
    return;
  }
  switch (instruction.opcode) {
    case Opcode::s_move: registers_.set_scalar(operands[0], operand(1)); break;
    case Opcode::s_select: registers_.set_scalar(operands[0], operand(operand(1) != 0 ? 2 : 3)); break;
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
    case Opcode::dma:
    case Opcode::dma_block: start_dma(instruction); break;
    case Opcode::dma_remote: start_remote_dma(instruction); break;
    case Opcode::wait:
    case Opcode::signal:
    case Opcode::take:
    case Opcode::s_semaphore:
    case Opcode::jump:
    case Opcode::branch_if_zero:
    case Opcode::branch_if_set: break;  // these act when the region has ended
    default:
      if (is_scalar_division(instruction.opcode) && operand(2) == 0) fault("this divides {} by zero", operand(1));
      registers_.set_scalar(operands[0], compute_scalar(instruction.opcode, operand(1), operand(2)));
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
  launch_->run.tell(&Listener::step_began, at_.core, std::span<const int32_t>(at_.step), at_.now);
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
