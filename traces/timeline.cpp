#include "traces/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/text.hpp"

namespace tpusim::traces {
namespace {

constexpr int chip_process(int chip) { return 1 + chip * (1 + max_cores); }
constexpr int core_process(int core) { return chip_process(sim::chip_of(core)) + 1 + sim::within_chip(core); }

constexpr int lanes_per_kind = 100'000;
constexpr size_t remembered_transfers = 4096;

struct TrackName {
  std::string_view kind;
  std::string_view title;
};
constexpr std::array<TrackName, 9> track_names{{{"steps", "Grid steps"},
                                                {"causes", "Cause"},
                                                {"mxu", "MXU"},
                                                {"vpu", "VPU"},
                                                {"eup", "EUP"},
                                                {"xlu", "XLU"},
                                                {"vmem", "VMEM ports"},
                                                {"scalar", "Scalar"},
                                                {"dma", "DMA"}}};

// "[0, 512:1024, 0:128]"
std::string to_string(const sim::Box& box) {
  std::vector<std::string> axes;
  for (int axis = 0; axis < box.rank; ++axis) {
    const int64_t start = box.start[axis];
    axes.push_back(box.size[axis] == 1 ? std::to_string(start) : fmt::format("{}:{}", start, start + box.size[axis]));
  }
  return fmt::format("[{}]", join(axes));
}

std::string send_label(const Program& program, const Stage& stage, const sim::Send& send) {
  const std::string& name = program.name_of(stage, std::get<View>(stage.code[send.instruction].operands.front()));
  const int to = sim::chip_of(send.target_core);
  return slice_label(
      fmt::format("send {} to chip {}", name, to), "send",
      fmt::format(R"({},"dma":{},"bytes":{},"from":{},"to":{})", origin_args(program, stage, send.instruction), send.id,
                  send.bytes, sim::chip_of(send.core), to));
}

}  // namespace

Timeline::Timeline(TraceFile& file, const Program& program, const Chip& chip, const Window& window)
    : file_(file), program_(program), chip_(chip), window_(window), cores_(sim::core_number(program.chips(), 0)) {
  const bool is_alone = program.chips() == 1;
  for (int number = 0; number < program.chips(); ++number) {
    file_.name_process(chip_process(number),
                       is_alone ? "Chip " + chip.name : fmt::format("Chip {} ({})", number, chip.name));
    bandwidth_.emplace_back(file, chip_process(number), chip.clock_ghz);
    if (number == 0) stages_ = file_.add_track(chip_process(0), "Stages", "stages", 0, 0);
    for (int core = 0; core < chip.cores; ++core) add_core(sim::core_number(number, core));
  }
}

void Timeline::add_core(int core) {
  core_numbers_.push_back(core);
  const std::string whose = program_.chips() == 1 ? "Core" : fmt::format("Chip {}, core", sim::chip_of(core));
  file_.name_process(core_process(core), fmt::format("{} {}", whose, sim::within_chip(core)));
  for (size_t kind = 0; kind < track_names.size(); ++kind) track(core, static_cast<Kind>(kind));
  if (window_.steps.first > 0) cores_[core].step_window.first = Interval::unbounded;
}

void Timeline::vmem_allocated(int64_t buffer_bytes, int64_t spill_bytes, Cycles now) {
  file_.counter(chip_process(0), "VMEM KiB", now,
                fmt::format(R"("buffers":{},"spills":{})", buffer_bytes / 1024, spill_bytes / 1024));
}

void Timeline::stage_began(int stage, Cycles now) {
  stage_ = &program_.stages[stage];
  stage_start_ = now;
  stage_work_ = highest_work(stage_->code);
  regions_.clear();
  for (Core& core : cores_) core.now = now;
}

void Timeline::stage_ended(int /*stage*/, int /*last_core*/, Cycles now) { end_stage(now); }

void Timeline::finish() {
  has_faulted_ = stage_ != nullptr;
  if (has_faulted_) end_stage(std::ranges::max_element(cores_, {}, &Core::now)->now);
  for (BandwidthCounter& counter : bandwidth_) counter.flush(Interval::unbounded);
  if (!stopped_at_) return;
  const std::string note = fmt::format("Not recorded: the trace reached its limit of {} events", window_.max_events);
  file_.slice(file_.add_track(chip_process(0), "Notes", "notes", 0, 1), *stopped_at_, std::max(*stopped_at_, end_),
              slice_label(note, "note", ""));
}

void Timeline::end_stage(Cycles now) {
  for (const int core : core_numbers_) {
    end_step(core);
    count_vmem_traffic(core, cores_[core].now, 0, 0);
  }
  file_.slice(stages_, stage_start_, now,
              slice_label(stage_->name, "stage", fmt::format(R"("stage":{})", stage_ - program_.stages.data())));
  stage_ = nullptr;
  end_ = now;
}

void Timeline::step_began(int core, std::span<const int32_t> indices, Cycles now) {
  Core& state = cores_[core];
  state.now = now;
  end_step(core);
  if (state.steps_begun == window_.steps.first) state.step_window.first = std::min(state.step_window.first, now);
  if (state.steps_begun == window_.steps.end) state.step_window.end = now;
  ++state.steps_begun;
  state.step = Step{.indices = {indices.begin(), indices.end()}, .start = now};
}

void Timeline::end_step(int core) {
  const Cycles now = cores_[core].now;
  const std::optional<Step> step = std::exchange(cores_[core].step, std::nullopt);
  if (!step || !records(core, step->start, now)) return;

  std::string_view work = step->builds_mask ? "masked" : "computed";
  if (step->work < stage_work_) work = "skipped";
  if (has_faulted_) work = "unfinished";
  const std::string indices = join(step->indices);
  const std::string args = fmt::format(R"("number":{},"indices":[{}],"flops":{},"waited":{})",
                                       cores_[core].steps_begun - 1, indices, step->flops, step->waited);
  file_.slice(track(core, Kind::steps), step->start, now, slice_label(fmt::format("step ({})", indices), work, args));
}

void Timeline::region_ran(int core, int region, const sim::RegionTiming& timing, Cycles start) {
  if (!stopped_at_ && file_.events() >= window_.max_events && records(core, start, start + timing.length)) {
    stopped_at_ = start;
    window_.cycles.end = start;
  }
  auto entry = regions_.find(region);
  if (entry == regions_.end()) entry = regions_.emplace(region, slice_region(program_, *stage_, timing)).first;
  const RegionSlices& slices = entry->second;

  Core& state = cores_[core];
  state.now = start + timing.length;
  if (state.step) {
    state.step->flops += timing.flops;
    state.step->work = std::max(state.step->work, slices.work);
    state.step->builds_mask |= slices.builds_mask;
  }
  if (timing.length == 0) return;
  if (!records(core, start, state.now)) {
    count_vmem_traffic(core, start, 0, 0);
    return;
  }

  is_empty_ = false;
  file_.slice(track(core, Kind::causes), start, state.now, slices.label);
  for (const InstructionSlice& slice : slices.instructions) {
    // By Unit; DMA instructions run on the scalar core.
    constexpr std::array kinds{Kind::scalar, Kind::scalar, Kind::vmem, Kind::vpu, Kind::eup, Kind::xlu, Kind::mxu};
    file_.slice(track(core, kinds[static_cast<size_t>(slice.unit)], slice.lane), start + slice.start, start + slice.end,
                slice.label);
  }
  const auto length = static_cast<double>(timing.length);
  count_vmem_traffic(core, start, static_cast<double>(timing.vmem_read_bytes) / length,
                     static_cast<double>(timing.vmem_write_bytes) / length);
}

void Timeline::count_vmem_traffic(int core, Cycles at, double read_bytes_per_cycle, double write_bytes_per_cycle) {
  const bool is_idle = read_bytes_per_cycle + write_bytes_per_cycle == 0;
  if (std::exchange(cores_[core].vmem_is_idle, is_idle) && is_idle) return;
  file_.counter(core_process(core), "VMEM GB/s", at,
                fmt::format(R"("read":{},"write":{})", std::llround(read_bytes_per_cycle * chip_.clock_ghz),
                            std::llround(write_bytes_per_cycle * chip_.clock_ghz)));
}

void Timeline::transfer_issued(const sim::Transfer& transfer) {
  bandwidth_[sim::chip_of(transfer.core)].issued(transfer);
}

template <typename Label>
std::optional<Track> Timeline::record_dma(int core, Cycles from, Cycles to, const Label& label) {
  if (!records(core, from, to)) return std::nullopt;
  const Track lane = track(core, Kind::dma, cores_[core].dma_lanes.place(from, to));
  file_.slice(lane, from, to, label());
  return lane;
}

void Timeline::remember(int64_t id, const FinishedTransfer& transfer) {
  if (recent_transfers_.size() == remembered_transfers) recent_transfers_.erase(recent_transfers_.begin());
  recent_transfers_[id] = transfer;
}

void Timeline::transfer_finished(const sim::Transfer& transfer) {
  const std::optional<Track> lane =
      record_dma(transfer.core, transfer.issued, transfer.finished, [&] { return transfer_label(transfer); });
  bandwidth_[sim::chip_of(transfer.core)].finished(transfer, lane.has_value());
  remember(transfer.id, {transfer.tensor, lane, transfer.finished});
}

void Timeline::link_used(const sim::Send& send, const sim::LinkUse& use) {
  // A chip outside the mesh has no process to show its links in.
  if (use.from_chip >= program_.chips() || !records(send.core, use.start, use.end)) return;
  const auto [link, is_new] = links_.try_emplace({use.from_chip, use.to_chip});
  if (is_new) {
    link->second = file_.add_track(chip_process(use.from_chip), fmt::format("Link to chip {}", use.to_chip),
                                   fmt::format("link_{}", use.to_chip), 0, 2 + use.to_chip);
  }
  file_.slice(link->second, use.start, use.end, send_label(program_, *stage_, send));
}

void Timeline::send_finished(const sim::Send& send) {
  const auto label = [&] { return send_label(program_, *stage_, send); };
  remember(send.id, {-1, record_dma(send.core, send.issued, send.finished, label), send.finished});
}

std::string Timeline::transfer_label(const sim::Transfer& transfer) const {
  const std::string args =
      fmt::format(R"({},"dma":{},"bytes":{},"startup":{})", origin_args(program_, *stage_, transfer.instruction),
                  transfer.id, transfer.bytes, transfer.first_byte - transfer.issued);
  if (transfer.tensor < 0) return slice_label("copy", "copy", args);
  const HbmTensor& tensor = program_.tensors[transfer.tensor];
  const Instruction& instruction = stage_->code[transfer.instruction];
  const Shape& seen = std::get<View>(instruction.operands[transfer.is_write ? 1 : 0]).whole.shape;
  const std::string reshape = seen == tensor.shard().shape ? "" : fmt::format(R"(,"shape":[{}])", join(seen, ","));
  const std::string_view direction = transfer.is_write ? "write" : "read";
  const bool is_remote = instruction.opcode == Opcode::dma_remote;
  const std::string_view remote_verb = transfer.is_write ? "receive" : "read to send";
  return slice_label(fmt::format("{} {}", is_remote ? remote_verb : direction, tensor.name), direction,
                     fmt::format(R"({},"tensor":{},"block":"{}"{}{})", args, json_string(tensor.name),
                                 to_string(transfer.box), reshape, is_remote ? R"(,"remote":true)" : ""));
}

void Timeline::waited(int core, const sim::Wait& wait, Cycles from, Cycles to) {
  const int64_t transfer = wait.is_endless ? 0 : wait.transfer;
  Core& state = cores_[core];
  state.now = to;
  if (state.step) state.step->waited += to - from;
  count_vmem_traffic(core, from, 0, 0);
  if (!records(core, from, to)) return;

  is_empty_ = false;
  const auto entry = recent_transfers_.find(transfer);
  const FinishedTransfer awaited = entry == recent_transfers_.end() ? FinishedTransfer{} : entry->second;
  std::string name = awaited.tensor < 0 ? "wait" : "wait for " + program_.tensors[awaited.tensor].name;
  if (wait.cause == sim::Cause::chip_wait) {
    const int chip = sim::chip_of(wait.other_core);
    name = chip == sim::chip_of(core) ? "wait for the other core" : fmt::format("wait for chip {}", chip);
  }
  std::string_view category = sim::cause_names[static_cast<size_t>(wait.cause)];
  if (wait.is_endless) {
    name = "wait for what never came";
    category = "stuck";
  }
  const std::string args = fmt::format(R"({},"dma":{})", origin_args(program_, *stage_, wait.instruction), transfer);
  file_.slice(track(core, Kind::causes), from, to, slice_label(name, category, args));
  // A send can end two waits, and an arrow has one head, so it points at the target.
  if (awaited.track && awaited.finished == to)
    file_.flow(transfer, *awaited.track, awaited.finished - 1, track(core, Kind::causes), to - 1);
}

bool Timeline::records(int core, Cycles from, Cycles to) const {
  return window_.cycles.overlaps(from, to) && cores_[core].step_window.overlaps(from, to);
}

Track Timeline::track(int core, Kind kind, int lane) {
  const auto index = static_cast<size_t>(kind);
  std::vector<Track>& known = cores_[core].tracks[index];
  while (std::ssize(known) <= lane) {
    const int next = static_cast<int>(known.size());
    const auto [key, title] = track_names[index];
    known.push_back(file_.add_track(core_process(core),
                                    next == 0 ? std::string(title) : fmt::format("{} +{}", title, next), key, next,
                                    static_cast<int>(index) * lanes_per_kind + next));
  }
  return known[lane];
}

}  // namespace tpusim::traces
