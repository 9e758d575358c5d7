#include "sim/machine/monitor.hpp"

#include "sim/state/stray.hpp"
#include "sim/state/tile_access.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

void Monitor::launch(const Launch& launch) {
  run_ = &launch.run;
  stage_ = &launch.stage;
  sharing_ = &launch.sharing;
  exchanges_ = launch.exchanges.get();
  uses_ = launch.tensor_uses;
  checks_ = run_->options.check;
  contents_.reset(*stage_);
  smem_.reset(*stage_);
  suspects_.reset();
  races_.reset(run_->program, *stage_, uses_);
  runaway_.reset(*stage_, run_->program.chips(), run_->options.max_instructions_per_step);
}

template <typename Describe>
void Monitor::warn(WarningKind kind, int position, const Place& place, const Describe& describe_problem) {
  const Program& program = run_->program;
  const FileLine where = program.file_line(stage_->code[position].source);
  const std::string& subject = program.name_of(*stage_, *place.view);
  if (!run_->warnings.is_new(kind, where, subject)) return;
  run_->warnings.add({kind, describe_problem(), where, describe_moment(program, *stage_, at_), subject});
}

void Monitor::warn_of_unwritten(int position, const Place& place) {
  warn(WarningKind::unwritten_smem, position, place, [&] {
    return fmt::format("this reads {} before anything has written it", describe(run_->program, *stage_, place));
  });
}

void Monitor::blame_promise(int position, int32_t value) {
  at_.position = position;
  at_.region = nullptr;
  fault("false promise: {} is not a multiple of {}. The chip takes multiple_of on trust, and would use a wrong address",
        value, std::get<int64_t>(stage_->code[position].operands.back()));
}

void Monitor::reaches(const Instruction& instruction, std::span<const int32_t> scalars) {
  const std::optional<SuspectScalars::Origin> used = suspects_.follow(instruction, scalars);
  if (!used) return;
  if (stage_->code[used->position].opcode == Opcode::assert_multiple) blame_promise(used->position, used->value);
  warn_of_unwritten(used->position, used->place);
}

void Monitor::follow_contents(const Instruction& access, const Place& place) {
  const bool in_smem = place.view->space == Space::smem;
  const Corners corners = corners_of(place);
  if (in_smem && !has_result(access.opcode)) smem_.written(place);
  switch (access.opcode) {
    case Opcode::s_store: contents_.written(corners); break;
    case Opcode::s_load:
      if (!smem_.is_written(corners))
        suspects_.suspect(std::get<ScalarRegister>(access.operands[0]), {at_.position, place});
      break;
    case Opcode::load:
      if (in_smem && smem_.first_unwritten(place) >= 0) warn_of_unwritten(at_.position, place);
      if (!run_->options.timing_only) contents_.loaded(access, corners);
      break;
    default: contents_.stored(access, corners);
  }
}

void Monitor::loads_strays(const Instruction& load, const Place& place) {
  if (const std::optional<Place> inside = part_inside(place)) races_.check(corners_of(*inside), false, "reads");
  contents_.loaded_strays(load);
  if (!run_->first_stray_load.empty()) return;
  const std::string line = run_->program.describe(load.source);
  run_->first_stray_load = describe(run_->program, *stage_, place) + (line.empty() ? "" : " at " + line);
}

void Monitor::stores_anywhere(const View& view) {
  contents_.written_anywhere(view);
  smem_.written_anywhere(view);
}

void Monitor::promises_multiple(const Instruction& promise, int32_t value) {
  if (!checks_ || value % std::get<int64_t>(promise.operands.back()) == 0) return;
  const auto* scalar = std::get_if<ScalarRegister>(&promise.operands.front());
  if (scalar == nullptr) blame_promise(at_.position, value);
  suspects_.suspect(*scalar, {.position = at_.position, .value = value});
}

bool Monitor::accesses(const Instruction& instruction, const Place& place) {
  const bool is_write = !has_result(instruction.opcode);
  const std::string_view action = is_write ? "writes" : "reads";
  if (place.is_inside()) {
    races_.check(corners_of(place), is_write, action);
    if (exchanges_ != nullptr) exchanges_->accessed(at_, place, is_write);
    if (checks_) follow_contents(instruction, place);
    return true;
  }
  if (stage_->unchecked_loads && !is_write && place.view->space == Space::vmem) {
    loads_strays(instruction, place);
    return false;
  }
  const Program& program = run_->program;
  const bool is_forgiven = program.lenient && !is_write && place.view->space == Space::smem;
  if (!is_forgiven) check_bounds(program, *stage_, place, action);
  warn(WarningKind::smem_out_of_range, at_.position, place,
       [&] { return fmt::format("this reads {}, which is out of range, as 0", describe(program, *stage_, place)); });
  return false;
}

void Monitor::starts(const Copy& copy, const Counter& counter) {
  runaway_.started_dma();
  if (!checks_) return;
  if (exchanges_ != nullptr) exchanges_->copied(at_, copy, counter);
  if (!sharing_->is_shared(*counter.place.view)) {
    races_.started({corners_of(copy.source), corners_of(copy.destination), copy.instruction, copy.semaphore,
                    at_.cycle(), copy.signalled_bytes});
  }
  note_write(copy);
}

void Monitor::note_write(const Copy& copy) {
  const Place& place = copy.destination;
  if (place.view->space != Space::hbm) return;
  // A stage that reads the tensor too can carry a block's contents from one visit to the next.
  const bool is_final = copy.is_block && !uses_[place.view->index].is_read;
  const auto problem = outputs().note_write(place, {stage_, at_.core, is_final, at_.cycle()});
  if (!problem) return;
  // Upstream kernels declare their scratch as outputs of one block, which every core then writes. The importer makes
  // it a temporary where it can tell that nothing uses it.
  const bool may_be_scratch = run_->program.lenient && place.elements() == element_count(place.view->whole.shape);
  if (!may_be_scratch) fault("{}", *problem);
  if (run_->program.tensors[place.view->index].is_output()) {
    warn(WarningKind::shared_output, at_.position, place, [&] { return *problem; });
  }
}

std::optional<std::string> Monitor::find_garbage(const Copy& copy, const std::byte* data) {
  const OutputChecker& outputs = this->outputs();
  const bool is_local = copy.source.view->space != Space::hbm;
  const Contents contents = is_local ? contents_.of(corners_of(copy.source)) : Contents::defined;
  if (copy.source.view->space == Space::smem) {
    const int64_t element = smem_.first_unwritten(copy.source);
    if (element >= 0) return outputs.describe_uninitialised(*stage_, copy.destination, element);
  }
  if (run_->options.timing_only) return std::nullopt;
  if (contents != Contents::defined) return outputs.describe_uninitialised(*stage_, copy.destination, 0);
  std::vector<std::byte> from_hbm(is_local ? 0 : copy.source.host_bytes());
  if (!is_local) {
    const int tensor = copy.source.view->index;
    gather(copy.source, run_->hbm.contents(chip_of(at_.core), tensor), run_->program.tensors[tensor].type.dtype,
           from_hbm.data());
    data = from_hbm.data();
  }
  if (!run_->first_stray_load.empty()) {
    if (const auto stray = outputs.find_stray(copy.destination, data, run_->first_stray_load)) fault("{}", *stray);
  }
  return outputs.find_uninitialised(*stage_, copy.destination, data);
}

void Monitor::carries(const Copy& copy, const std::byte* data) {
  if (!checks_) return;
  const View& destination = *copy.destination.view;
  if (destination.space != Space::hbm) {
    contents_.written(corners_of(copy.destination));
    if (destination.space == Space::smem) smem_.written(copy.destination);
    return;
  }
  const bool is_unstored = copy.is_block && contents_.of(corners_of(copy.source)) == Contents::untouched;
  std::optional<std::string> problem;
  if (run_->program.tensors[destination.index].is_output()) {
    problem = is_unstored ? outputs().describe_unstored(*stage_, copy.destination) : find_garbage(copy, data);
  }
  if (copy.is_block) contents_.released(corners_of(copy.source));
  if (copy.is_block && copy.source.view->space == Space::smem) smem_.released(copy.source);
  if (!problem) return;
  if (!run_->program.lenient) fault("{}", *problem);
  warn(is_unstored ? WarningKind::unstored_block : WarningKind::uninitialised_output, at_.position, copy.destination,
       [&] { return *problem; });
}

void Monitor::waits(const Place& awaited, const Counter& counter, int64_t promised) {
  const int64_t bytes = awaited.bytes();
  if (bytes >= 0 && sharing_->is_shared(*counter.place.view)) return;
  if (bytes < 0 || bytes > promised) {
    fault("deadlock: this waits for the {} bytes of {}, but the DMAs started on the semaphore {} bring {}", bytes,
          describe(run_->program, *stage_, awaited), describe(run_->program, *stage_, counter.place), promised);
  }
  races_.waited(counter.semaphore, bytes);
}

void Monitor::summarise(const std::vector<bool>& hides_addresses, std::vector<int64_t>& summary) const {
  contents_.summarise(summary);
  races_.summarise(hides_addresses, summary);
}

void Monitor::repeated(int64_t steps, const Knowledge& at_their_end) {
  runaway_.passed(steps);
  contents_ = at_their_end.contents;
  races_ = at_their_end.races;
}

void Monitor::sends(const RemoteCopy& remote, const std::byte* data) {
  runaway_.exchanged();
  if (exchanges_ == nullptr) return;
  exchanges_->sent(at_, remote);
  if (remote.copy.destination.view->space != Space::hbm) return;
  // Whether it conflicts with another write depends on the semaphores, which the log follows.
  const int target = remote.received.core;
  run_->outputs[chip_of(target)].note_write(remote.copy.destination, {stage_, target, false, at_.cycle()});
  carries(remote.copy, data);
}

void Monitor::signals(const Counter& counter, int64_t amount) {
  runaway_.exchanged();
  if (exchanges_ != nullptr) exchanges_->signalled(at_, counter, amount);
}

void Monitor::follow_taking(const Counter& counter, int64_t amount) {
  exchanges_->took(at_, counter, amount);
  if (!sharing_->is_shared(*counter.place.view)) return;
  for (const View* inbox : sharing_->inboxes()) stores_anywhere(*inbox);
}

void Monitor::loops() {
  const std::optional<int> branch = runaway_.looped(at_.position);
  if (!branch) return;
  at_.position = *branch;
  run_->has_run_away = true;
  fault("runaway loop: this has not ended after {} instructions in one grid step; check its condition",
        run_->options.max_instructions_per_step);
}

void Monitor::ends() {
  const RaceChecker::Flight* const flight = races_.find_outstanding();
  if (flight == nullptr) return;
  at_.position = flight->instruction;
  const View& semaphore = std::get<View>(stage_->code[at_.position].operands.back());
  fault("the kernel ends with {} outstanding: nothing waited for {} of its bytes on the semaphore {}",
        races_.describe(*flight), flight->unclaimed, run_->program.name_of(*stage_, semaphore));
}

}  // namespace tpusim::sim
