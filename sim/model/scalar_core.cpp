#include "sim/model/scalar_core.hpp"

#include "isa/error.hpp"
#include "isa/scalar.hpp"
#include "isa/text.hpp"
#include "sim/timing/rules.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {
namespace {

// Eigen keeps the panels of a product on the stack.
constexpr size_t stack_bytes = size_t{4} << 20;
constexpr int64_t max_printed_lines = 10'000;

const View& view_of_access(const Instruction& instruction) {
  return std::get<View>(instruction.operands[has_result(instruction.opcode) ? 1 : 0]);
}

}  // namespace

ScalarCore::ScalarCore(const sc_core::sc_module_name& name, int core) : sc_module(name), core_(core) {
  SC_THREAD(main);
  set_stack_size(stack_bytes);
}

void ScalarCore::launch(Launch& launch) {
  launch_ = &launch;
  now_ = launch.start;
  step_.clear();
  regions_in_step_ = 0;
  registers_.reset(launch.stage, launch.lifetimes);
  races_.reset(launch.run.program, launch.stage);
  launched_.notify(sc_core::SC_ZERO_TIME);
}

void ScalarCore::main() {
  while (true) {
    wait(launched_);
    try {
      run_stage();
    } catch (const Error& error) {
      Run& run = launch_->run;
      if (!run.failure) run.failure = std::make_exception_ptr(Error(error.kind(), in_context(error.what())));
    } catch (const std::bad_alloc&) {
      launch_->run.fail();
    }
  }
}

std::string ScalarCore::in_context(const std::string& message) const {
  const Stage& stage = launch_->stage;
  const Program& program = launch_->run.program;
  std::vector<std::string> indices;
  for (size_t i = 0; i < step_.size(); ++i) indices.push_back(fmt::format("{}={}", stage.grid[i].name, step_[i]));
  std::vector<std::string> facts;
  if (program.stages.size() > 1) facts.push_back("stage " + stage.name);
  if (!indices.empty()) facts.push_back("grid step (" + join(indices) + ")");
  if (stage.cores > 1) facts.push_back(fmt::format("core {}", core_));
  facts.push_back(fmt::format(
      "cycle {}",
      now_ + (region_ != nullptr ? region_->instructions[position_ - region_->first_instruction].start : 0)));
  const std::string line =
      position_ < std::ssize(stage.code) ? program.describe(stage.code[position_].source) : program.name;
  return fmt::format("{}: {}\n  at {}", line.empty() ? fmt::format("instruction {}", position_) : line, message,
                     join(facts));
}

void ScalarCore::run_stage() {
  const Options& options = launch_->run.options;
  for (int region = 0; region < std::ssize(launch_->regions) && !launch_->run.failure;) {
    region = run_region(region);
    if (++regions_in_step_ > options.max_regions_per_step) {
      fault("runaway loop: one grid step has passed {} branches and waits; check the loop's condition",
            options.max_regions_per_step);
    }
  }
  position_ = static_cast<int>(launch_->stage.code.size());
  if (options.check) races_.check_all_waited();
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

const RegionTiming& ScalarCore::timing_of(int region) {
  std::optional<RegionTiming>& timing = launch_->timings[region];
  if (timing && launch_->run.options.reuse_schedules) return *timing;
  const Region& span = launch_->regions[region];
  Schedule schedule(launch_->run.chip, launch_->stage, launch_->lifetimes, span);
  for (position_ = span.first; position_ < span.end; ++position_) {
    const Instruction& instruction = launch_->stage.code[position_];
    schedule.begin(position_);
    if (is_tile_instruction(instruction.opcode)) {
      unit_of(instruction).schedule(schedule, instruction);
    } else {
      scalar_unit_rules(schedule, instruction);
    }
  }
  return timing.emplace(schedule.finish());
}

int ScalarCore::run_region(int region) {
  const std::vector<Instruction>& code = launch_->stage.code;
  const auto is_enabled = [&](const Instruction& instruction) {
    return !instruction.guard || registers_.scalars[instruction.guard->id] != 0;
  };
  const Region span = launch_->regions[region];
  region_ = nullptr;
  const RegionTiming& timing = timing_of(region);
  region_ = &timing;
  for (position_ = span.first; position_ < span.end; ++position_) {
    if (is_enabled(code[position_])) execute(code[position_]);
  }
  region_ = nullptr;
  launch_->run.tell(&Listener::region_ran, core_, region, timing, now_);
  now_ += timing.length;

  const Instruction& last = code[--position_];
  if (last.opcode == Opcode::wait && is_enabled(last)) wait_for_dma(last);
  if (info(last.opcode).cost != Cost::branch) return region + 1;
  const bool is_taken = last.opcode == Opcode::jump ||
                        (registers_.scalar(last.operands[0]) != 0) == (last.opcode == Opcode::branch_if_set);
  return is_taken ? launch_->region_of_label[std::get<Label>(last.operands.back()).id] : region + 1;
}

void ScalarCore::execute(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  const auto operand = [&](size_t i) { return registers_.scalar(operands[i]); };
  const auto set_result = [&](int32_t value) { registers_.scalars[std::get<ScalarRegister>(operands[0]).id] = value; };
  if (is_tile_instruction(instruction.opcode)) {
    execute_tile(instruction);
    return;
  }
  switch (instruction.opcode) {
    case Opcode::s_move: set_result(operand(1)); break;
    case Opcode::s_select: set_result(operand(operand(1) != 0 ? 2 : 3)); break;
    case Opcode::s_core: set_result(core_); break;
    case Opcode::s_load: {
      const Place place = locate(view_of_access(instruction), registers_.scalars);
      set_result(check_access(place, false) ? smem->read_integer(place) : 0);
      break;
    }
    case Opcode::s_store: {
      const Place place = locate(view_of_access(instruction), registers_.scalars);
      if (check_access(place, true)) smem->write_integer(place, operand(1));
      break;
    }
    case Opcode::step: begin_step(instruction); break;
    case Opcode::print: print(instruction); break;
    case Opcode::dma:
    case Opcode::dma_block: start_dma(instruction); break;
    case Opcode::wait:
    case Opcode::jump:
    case Opcode::branch_if_zero:
    case Opcode::branch_if_set: break;  // these act when the region has ended
    default:
      if (is_scalar_division(instruction.opcode) && operand(2) == 0) fault("this divides {} by zero", operand(1));
      set_result(compute_scalar(instruction.opcode, operand(1), operand(2)));
  }
}

void ScalarCore::execute_tile(const Instruction& instruction) {
  bool needs_values = !launch_->run.options.timing_only;
  if (info(instruction.opcode).unit == Unit::vmem) {
    const View& view = view_of_access(instruction);
    const bool is_write = instruction.opcode != Opcode::load;
    check_access(locate(view, registers_.scalars), is_write);
    // The scalar program reads the integers of SMEM, so those are kept even in a timing-only run.
    needs_values = needs_values || (is_write && view.space == Space::smem && !is_float(view.whole.dtype));
  }
  if (!needs_values) return;
  unit_of(instruction).execute(*launch_, instruction, registers_);
  registers_.retire(position_);
}

bool ScalarCore::check_access(const Place& place, bool is_write) {
  Run& run = launch_->run;
  const std::string_view action = is_write ? "writes" : "reads";
  if (place.is_inside()) {
    races_.check(place, is_write, action);
    return true;
  }
  if (is_write || !run.program.lenient || place.view->space != Space::smem)
    check_bounds(run.program, launch_->stage, place, action);
  run.warn_once(run.program.name_of(launch_->stage, *place.view),
                in_context(fmt::format("this reads {}, which is out of range, as 0",
                                       describe(run.program, launch_->stage, place))));
  return false;
}

void ScalarCore::begin_step(const Instruction& instruction) {
  step_.clear();
  for (const Operand& index : instruction.operands) step_.push_back(registers_.scalar(index));
  regions_in_step_ = 0;
  launch_->run.tell(&Listener::step_began, core_, std::span<const int32_t>(step_), now_);
}

void ScalarCore::print(const Instruction& instruction) {
  Run& run = launch_->run;
  if (++run.printed_lines <= max_printed_lines) {
    run.tell(&Listener::printed, format_print(instruction, registers_));
  } else if (run.printed_lines == max_printed_lines + 1) {
    run.tell(&Listener::warned, fmt::format("only the first {} printed lines are shown", max_printed_lines));
  }
}

Place ScalarCore::locate_inside(const Operand& view, std::string_view action) const {
  const Place place = locate(std::get<View>(view), registers_.scalars);
  check_bounds(launch_->run.program, launch_->stage, place, action);
  return place;
}

void ScalarCore::start_dma(const Instruction& instruction) {
  const Run& run = launch_->run;
  const Stage& stage = launch_->stage;
  Copy copy{.source = locate(std::get<View>(instruction.operands[0]), registers_.scalars),
            .destination = locate(std::get<View>(instruction.operands[1]), registers_.scalars),
            .semaphore = dma->semaphore_at(locate_inside(instruction.operands[2], "DMA signals")),
            .instruction = position_};
  const Place nominal = copy.destination;
  const bool is_write = copy.destination.view->space == Space::hbm;
  const bool is_block = instruction.opcode == Opcode::dma_block;
  if (is_block && (is_write || copy.source.view->space == Space::hbm)) {
    if (!is_write) check_bounds(run.program, stage, copy.destination, "DMA writes");
    copy.overhangs =
        is_write ? clip_overhang(copy.destination, copy.source) : clip_overhang(copy.source, copy.destination);
  }
  check_bounds(run.program, stage, copy.source, "DMA reads");
  check_bounds(run.program, stage, copy.destination, "DMA writes");
  if (copy.source.elements() != copy.destination.elements()) {
    fault("this DMA copies {} to {}, which differ in size", describe(run.program, stage, copy.source),
          describe(run.program, stage, copy.destination));
  }
  if (copy.source.elements() == 0) return;
  copy.signalled_bytes = nominal.bytes();

  if (run.options.check) races_.started(copy.semaphore, copy.source, copy.destination, copy.signalled_bytes, position_);
  const std::byte* data = dma->start(copy, now_ + region_->instructions[position_ - region_->first_instruction].end);
  if (run.options.check && is_write) check_output(copy, is_block, data);
}

void ScalarCore::check_output(const Copy& copy, bool is_block, const std::byte* data) {
  Run& run = launch_->run;
  const Stage& stage = launch_->stage;
  // Upstream kernels declare their scratch as outputs of one block, which every core then writes.
  const bool is_shared_scratch =
      run.program.lenient && copy.destination.elements() == element_count(copy.destination.view->whole.shape);
  if (const auto problem = run.outputs.note_write(stage, core_, copy.destination, is_block, now_);
      problem && !is_shared_scratch) {
    fault("{}", *problem);
  }
  const auto problem = data != nullptr ? run.outputs.find_uninitialised(stage, copy.destination, data) : std::nullopt;
  if (!problem) return;
  if (!run.program.lenient) fault("{}", *problem);
  run.warn_once(run.program.name_of(stage, *copy.destination.view), in_context(*problem));
}

void ScalarCore::wait_for_dma(const Instruction& instruction) {
  Run& run = launch_->run;
  const Place awaited = locate(std::get<View>(instruction.operands[0]), registers_.scalars);
  const Place counter = locate_inside(instruction.operands[1], "waits on");
  const int semaphore = dma->semaphore_at(counter);
  const int64_t bytes = awaited.bytes();
  if (bytes < 0 || bytes > dma->promised(semaphore)) {
    fault("deadlock: this waits for the {} bytes of {}, but the DMAs started on the semaphore {} bring {}", bytes,
          describe(run.program, launch_->stage, awaited), describe(run.program, launch_->stage, counter),
          dma->promised(semaphore));
  }
  const int64_t transfer = dma->take(semaphore, bytes);
  races_.waited(semaphore, bytes);
  if (const Cycles arrived = current_cycle(*launch_); arrived > now_) {
    run.tell(&Listener::waited, core_, position_, transfer, now_, arrived);
    now_ = arrived;
  }
}

}  // namespace tpusim::sim
