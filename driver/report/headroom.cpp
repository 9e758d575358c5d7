#include "driver/report/headroom.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

// HBM sustains less than its peak, and less again while reads and writes take turns.
double slowdown_from_peak(const traces::Traffic& moved, const Chip::Hbm& hbm) {
  const auto read = static_cast<double>(moved.read_bytes);
  const auto written = static_cast<double>(moved.write_bytes);
  return share_of(
      read / hbm.read_efficiency + written / hbm.write_efficiency + std::min(read, written) * hbm.turnaround,
      read + written);
}

// A stage lasts at least as long as its causes add up to, and as long as the busiest of its parts has work.
class StageBound {
 public:
  StageBound(const Report& report, const StageReport& stage) {
    const Chip& chip = report.chip.figures;
    const auto cycles = static_cast<double>(stage.cycles);
    std::ranges::copy(stage.cycles_by_cause, charged_.begin());
    for (const LimitInfo& row : limit_table) {
      if (row.unit) work(row.limit) = share_of(stage.utilization.at(row.limit) * cycles * chip.cores, stage.cores);
    }
    work(Limit::vpu) /= chip.vpu.slot_efficiency;
    work(Limit::hbm) = stage.utilization.at(Limit::hbm) * cycles * slowdown_from_peak(stage.hbm, chip.hbm);
    if (const LinkFigures* const link = report.slice ? report.slice->busiest_link() : nullptr)
      work(Limit::chip_wait) = link->utilization * cycles;
    for (double& busy : work_) busy = std::min(busy, cycles);

    needed_products_ = stage.mxu_fill * std::min(share_of(report.useful_flops, report.flops), 1.0);
    needed_traffic_ = share_of(stage.hbm.least_bytes, stage.hbm.moved_bytes());
  }

  // The products and the traffic that the result needs stay, and so do the bytes on the links.
  void remove(Limit cause) {
    if (cause == Limit::hbm) {
      const double saved = work(cause) * (1 - needed_traffic_);
      work(cause) -= saved;
      charged(Limit::dma_wait) = std::max(charged(Limit::dma_wait) - saved, 0.0);
    } else if (cause == Limit::mxu) {
      work(cause) *= needed_products_;
      charged(cause) *= needed_products_;
    } else {
      charged(cause) = 0;
      if (info(cause).unit) work(cause) = 0;
      // The scalar unit's work includes issuing DMAs, and a report does not say how much of it that is.
      if (cause == Limit::dma_issue) work(Limit::scalar) = 0;
    }
  }

  // In one stage, the work of each can fill the other's waits.
  void fuse_with(const StageBound& other) {
    const auto mxu = static_cast<size_t>(Limit::mxu);
    needed_products_ = share_of(needed_products_ * work_[mxu] + other.needed_products_ * other.work_[mxu],
                                work_[mxu] + other.work_[mxu]);
    std::ranges::transform(charged_, other.charged_, charged_.begin(), std::plus());
    std::ranges::transform(work_, other.work_, work_.begin(), std::plus());
    charged(Limit::dma_wait) = 0;
  }

  [[nodiscard]] double charged_cycles() const {
    double sum = 0;
    for (const double cycles : charged_) sum += cycles;
    return sum;
  }
  [[nodiscard]] double cycles() const { return std::max(charged_cycles(), std::ranges::max(work_)); }

 private:
  double& charged(Limit cause) { return charged_[static_cast<size_t>(cause)]; }
  double& work(Limit part) { return work_[static_cast<size_t>(part)]; }

  std::array<double, limit_table.size()> charged_{};
  std::array<double, limit_table.size()> work_{};  // in cycles; under chip_wait, that of the busiest link
  double needed_products_ = 1;                     // these two are shares
  double needed_traffic_ = 1;
};

struct RunBound {
  std::vector<StageBound> stages;
  Limit last_removed = Limit::latency;

  [[nodiscard]] RunBound without(Limit cause) const {
    RunBound rest{stages, cause};
    for (StageBound& stage : rest.stages) stage.remove(cause);
    // Temporaries go only if the stages are fused.
    for (; cause == Limit::hbm && rest.stages.size() > 1; rest.stages.pop_back())
      rest.stages.front().fuse_with(rest.stages.back());
    return rest;
  }
  [[nodiscard]] double sum_of(double (StageBound::*figure)() const) const {
    double sum = 0;
    for (const StageBound& stage : stages) sum += (stage.*figure)();
    return sum;
  }
  [[nodiscard]] double cycles() const { return sum_of(&StageBound::cycles); }
  // Several removals may all reach one part's work. The largest cause among them then comes first.
  [[nodiscard]] std::pair<double, double> rank() const { return {cycles(), sum_of(&StageBound::charged_cycles)}; }
};

std::string_view removed_phrase(Limit cause) {
  switch (cause) {
    case Limit::mxu: return "the products' padding and masked work";
    case Limit::vpu: return "the work of the vector ALUs";
    case Limit::eup: return "the work of the transcendental unit";
    case Limit::xlu: return "the work of the cross-lane units";
    case Limit::hbm: return "the HBM traffic that the result does not need";
    default: return info(cause).phrase;
  }
}

std::string change_to_products(const Report& report) {
  const double useful = share_of(report.useful_flops, report.flops);
  if (useful < report.mxu_fill) {
    return fmt::format(
        "{} of the products' work is masked away. Skip the blocks that a mask hides, and cut those that its edge "
        "crosses into smaller ones.",
        format_share(1 - useful));
  }
  return fmt::format(
      "The weights fill {} of the arrays. Make the depth and the width multiples of {}: put several heads side by "
      "side, or transpose a product so that its short side is the rows.",
      format_share(report.mxu_fill), report.chip.figures.mxu.size);
}

std::string change_to_traffic(const HbmFigures& hbm) {
  const auto worst = std::ranges::max_element(
      hbm.tensors, {}, [](const TensorTraffic& tensor) { return tensor.moved_bytes() - tensor.least_bytes; });
  if (worst == hbm.tensors.end()) return "Move each tensor once.";
  if (worst->role == Role::temporary) return fmt::format("Fuse the stages, so that {} stays in VMEM.", worst->name);
  if (worst->role == Role::input && worst->least_bytes < worst->bytes)
    return fmt::format("Start a DMA only for the parts of {} that are used, and wait for just those.", worst->name);
  return fmt::format(
      "Do all the work on a block of the tensor {} while it is in VMEM: reorder the grid, or merge the steps that "
      "share it.",
      worst->name);
}

std::string change_to_waits(const Report& report) {
  std::string change =
      "Start each DMA a step or more before its data is used, into a spare buffer, and keep the first and the last "
      "block small.";
  if (report.bound == Limit::hbm)
    change += " HBM also loses time on each contiguous piece of a DMA, so make those long.";
  return change;
}

std::string change_for(Limit cause, const Report& report) {
  switch (cause) {
    case Limit::mxu: return change_to_products(report);
    case Limit::vpu:
      return "Do less to each element: fold scales into an operand, mask only the blocks that need it, and divide or "
             "convert once, at the end.";
    case Limit::eup: return "Take a reciprocal or an exponential once for a row, not for each element or each step.";
    case Limit::xlu:
      return "Keep partial results in their lanes and reduce them once, or lay the tile out so that reductions run "
             "down its rows.";
    case Limit::vmem:
      if (report.vmem.spill_bytes == 0) return "Keep a running result in a tile, and store it once.";
      return "Finish a strip of a tile before starting the next, so that it stays in the registers.";
    case Limit::latency:
      return "Put independent work between one wait or branch and the next: several heads or blocks in a step, or the "
             "next product before this one's result is used.";
    case Limit::scalar:
      return "Take fewer steps and branches: leave idle steps out of the grid, and look indices up in a table.";
    case Limit::dma_issue:
      return "Start fewer DMAs and wait less often: one strided DMA can bring a slice of several heads or rows, and "
             "one wait can cover many DMAs.";
    case Limit::dma_wait: return change_to_waits(report);
    case Limit::chip_wait: return "Send each part as soon as it is ready, and compute on one while the next travels.";
    case Limit::hbm: break;
  }
  return change_to_traffic(report.hbm);
}

// Empty unless one line has a good part of the cause.
std::string place_of(Limit cause, const Report& report) {
  constexpr double least_share_placed = 0.2;
  if (cause == Limit::hbm || cause == Limit::mxu || report.lines.empty()) return "";
  const auto index = static_cast<size_t>(cause);
  const LineCycles& most =
      *std::ranges::max_element(report.lines, {}, [&](const LineCycles& line) { return line.causes[index]; });
  const double share = share_of(most.causes[index], report.cycles_by_cause[index]);
  if (most.line == 0 || share < least_share_placed) return "";
  return fmt::format(" {}:{} has {} of it.", std::filesystem::path(most.file).filename().string(), most.line,
                     format_share(share));
}

}  // namespace

std::vector<Headroom> headroom_of(const Report& report) {
  constexpr size_t most_causes = 3;
  constexpr double least_gain_named = 1.05;
  RunBound bound;
  for (const StageReport& stage : report.stages) bound.stages.emplace_back(report, stage);

  std::vector<Headroom> headroom;
  while (headroom.size() < most_causes) {
    std::vector<RunBound> choices;
    for (const LimitInfo& row : limit_table) {
      if (std::ranges::find(headroom, row.limit, &Headroom::cause) == headroom.end())
        choices.push_back(bound.without(row.limit));
    }
    const RunBound& best = *std::ranges::min_element(choices, {}, &RunBound::rank);
    if (share_of(bound.cycles(), best.cycles()) < least_gain_named) break;
    bound = best;

    const Limit cause = bound.last_removed;
    const double gain = share_of(report.cycles, bound.cycles());
    const double time_us = share_of(report.time_us, gain);
    const std::string text =
        fmt::format("{} {}: {} at best, {} the speed.{}", headroom.empty() ? "Without" : "Also without",
                    removed_phrase(cause), format_time(time_us), format_ratio(gain, 1), place_of(cause, report));
    headroom.push_back({cause, time_us, gain, text, change_for(cause, report)});
  }
  return headroom;
}

}  // namespace tpusim::driver
