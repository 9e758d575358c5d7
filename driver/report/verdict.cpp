#include "driver/report/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "driver/report/chip_changes.hpp"
#include "support/figures.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

constexpr double nearly_full = 0.8;  // of a unit's slots, or of an array

std::string evidence_for(const Figures& figures) {
  constexpr double least_share_named = 0.05;
  constexpr size_t most_named = 2;
  if (figures.bound == Limit::hbm)
    return fmt::format("HBM runs at {} of its peak.", format_share(figures.utilization.at(Limit::hbm)));
  double own_share = 0;
  std::vector<std::string> others;
  for (const auto& [cause, cycles] : largest_causes(figures.cycles_by_cause)) {
    const double share = share_of(cycles, figures.cycles);
    if (cause == figures.bound) {
      own_share = share;
    } else if (share >= least_share_named && others.size() < most_named) {
      others.push_back(fmt::format("{} ({})", info(cause).phrase, format_share(share)));
    }
  }
  return fmt::format("That is the cause of {} of the cycles{}.", format_share(own_share),
                     others.empty() ? "" : ", ahead of " + join(others, " and "));
}

// An input of which only a part is needed, as of a paged cache, and of which at least twice that part was read.
const TensorTraffic* find_overfetched(const HbmFigures& hbm) {
  const auto found = std::ranges::find_if(hbm.tensors, [](const TensorTraffic& tensor) {
    return tensor.role == Role::input && tensor.least_bytes > 0 && tensor.least_bytes < tensor.bytes &&
           tensor.read_bytes / 2 >= tensor.least_bytes;
  });
  return found == hbm.tensors.end() ? nullptr : &*found;
}

std::string excess_text(int64_t moved, int64_t least) {
  return format_ratio(static_cast<double>(moved), static_cast<double>(least));
}

std::string remedy_for_traffic(const HbmFigures& hbm) {
  constexpr double excess_worth_removing = 1.1;
  if (hbm.least_bytes == 0 || hbm.tensors.empty())
    return "All of its traffic is to temporaries, which fusing the stages would remove.";
  if (share_of(hbm.moved_bytes(), hbm.least_bytes) <= excess_worth_removing)
    return "It moves little more than it must, so only smaller data would help.";
  const TensorTraffic& worst = *std::ranges::max_element(
      hbm.tensors, {}, [](const TensorTraffic& tensor) { return tensor.moved_bytes() - tensor.least_bytes; });
  std::string_view advice = "larger blocks would move it fewer times";
  if (worst.role == Role::temporary) advice = "fusing the stages would remove it";
  if (worst.role == Role::input && worst.least_bytes < worst.bytes)
    advice = "blocks that suit the lengths would fetch less";
  return fmt::format("It moves {} the least possible, and the tensor {} adds the most: {}.",
                     excess_text(hbm.moved_bytes(), hbm.least_bytes), worst.name, advice);
}

std::string remedy_for_products(const Figures& figures) {
  if (figures.mxu_fill < nearly_full) {
    return fmt::format("Its products fill only {} of the arrays, so deeper or wider ones would help most.",
                       format_share(figures.mxu_fill));
  }
  const double busy = figures.utilization.at(Limit::mxu);
  if (busy >= nearly_full) return "Little but less matrix work would help, such as skipping blocks that are masked.";
  return fmt::format("Yet they are only {} busy, so there is time to gain from the other causes.", format_share(busy));
}

// `core_cycles` is the time of all the cores that took grid steps.
std::string remedy_for(const Figures& figures, double core_cycles) {
  // Each unit also works on what was fetched in vain, and the usual advice of larger blocks would add to it.
  if (const TensorTraffic* const cache = find_overfetched(figures.hbm)) {
    return fmt::format(
        "It reads {} what it needs of {}: keep a block of keys within the sequences' lengths, and take more "
        "queries at once.",
        excess_text(cache->read_bytes, cache->least_bytes), cache->name);
  }
  switch (figures.bound) {
    case Limit::hbm: return remedy_for_traffic(figures.hbm);
    case Limit::mxu: return remedy_for_products(figures);
    case Limit::vpu:
    case Limit::eup: return "Less elementwise work would help: start with the source lines that cost the most.";
    case Limit::xlu: return "Wider blocks need fewer reductions for the same work.";
    case Limit::vmem:
      if (figures.vmem.spill_bytes == 0) return "Do more with each tile between its load and its store.";
      return fmt::format("Values spill {} from the registers; smaller compute chunks spill less.",
                         format_bytes(figures.vmem.spill_bytes));
    case Limit::latency:
    case Limit::scalar:
      return fmt::format("A grid step lasts {} cycles; larger blocks spread its fixed cost.",
                         format_count(std::llround(share_of(core_cycles, std::max<int64_t>(figures.grid_steps, 1)))));
    case Limit::chip_wait:
      return "Start each transfer earlier, and work on what has come while the rest is on its way.";
    case Limit::dma_issue:
    case Limit::dma_wait: break;
  }
  return fmt::format("A DMA moves {} on average; larger ones spread their fixed cost.",
                     format_bytes(figures.hbm.moved_bytes() / std::max<int64_t>(figures.hbm.transfers, 1)));
}

Verdict verdict_from(const Figures& figures, double core_cycles) {
  return {fmt::format("Bound by {}", info(figures.bound).phrase), evidence_for(figures),
          remedy_for(figures, core_cycles)};
}

double core_cycles_of(const StageReport& stage) { return static_cast<double>(stage.cycles) * stage.cores; }

// "39% of the bf16 peak in useful work (49% in all)". The second share is left out if it reads like the first.
std::string share_with_waste(double useful, double all, std::string_view of_what, std::string_view useful_part) {
  std::string text = fmt::format("{} of {}", format_share(useful), of_what);
  if (format_share(useful) == format_share(all)) return text;
  return fmt::format("{} in {} ({} in all)", text, useful_part, format_share(all));
}

// Only what the result needs counts, so that of two kernels for one problem the faster always reads higher.
std::string share_reached(const Report& report) {
  const LinkFigures* const link = report.slice ? report.slice->busiest_link() : nullptr;
  if (link != nullptr && report.flops == 0)
    return fmt::format("{} of the busiest link's rate", format_share(link->utilization));
  const double bandwidth = report.utilization.at(Limit::hbm);
  const double needed_bandwidth = bandwidth * share_of(report.hbm.least_bytes, report.hbm.moved_bytes());
  if (needed_bandwidth > report.useful_share_of_peak())
    return share_with_waste(needed_bandwidth, bandwidth, "peak bandwidth", "needed traffic");
  return share_with_waste(report.useful_share_of_peak(), report.share_of_peak, "the bf16 peak", "useful work");
}

std::string_view why_unverified(const Report& report) {
  if (report.timing_only) return "timing only";
  return report.job.can_verify ? "no output was compared" : R"(give the job a "reference" or "expected" outputs)";
}

Note note_on_padding(const Report& report) {
  return {
      "padding", Note::Level::info,
      fmt::format("Padding: the products fill {0} of the {1} x {1} arrays, which caps them at {0} of peak; their depth "
                  "or width is not a multiple of {1}",
                  format_share(report.mxu_fill), report.chip.figures.mxu.size)};
}

std::optional<Note> note_on_placement(const Report& report) {
  std::vector<std::string> names;
  for (const TensorTraffic& tensor : report.hbm.tensors) {
    if (tensor.in_vmem) names.push_back(tensor.name);
  }
  if (names.empty()) return std::nullopt;
  return Note{"in_vmem", Note::Level::info,
              fmt::format("XLA is taken to have put {} in VMEM, so those fetches do not wait for HBM", join(names))};
}

}  // namespace

Verdict verdict_on(const Report& report) {
  double core_cycles = 0;
  for (const StageReport& stage : report.stages) core_cycles += core_cycles_of(stage);
  if (!report.slice) return verdict_from(report, core_cycles);
  Verdict verdict = verdict_from(report, core_cycles * chip_count(report.slice->mesh));
  const LinkFigures* const link = report.slice->busiest_link();
  if (report.bound == Limit::chip_wait && link != nullptr && link->utilization >= nearly_full) {
    verdict.remedy = fmt::format(
        "The link from chip {} to chip {} is busy {} of the time, so only fewer bytes, or more links, would help.",
        link->from, link->to, format_share(link->utilization));
  }
  return verdict;
}

Verdict verdict_on(const StageReport& stage) { return verdict_from(stage, core_cycles_of(stage)); }

std::string headline_of(const Report& report) {
  const std::string several = report.slice ? fmt::format("{} x ", report.slice->chips.size()) : "";
  return fmt::format("{} on {}{}: {}, {}, bound by {}", report.kernel, several, label_of(report.chip),
                     format_time(report.time_us), share_reached(report), info(report.bound).phrase);
}

std::vector<Note> notes_on(const Report& report) {
  std::vector<Note> notes;
  if (!report.verification)
    notes.push_back({"unverified", Note::Level::caution, fmt::format("Not verified: {}", why_unverified(report))});
  notes.push_back({"accuracy", Note::Level::info, "Accuracy: " + report.trust.text});
  if (const std::optional<Note> overrides = note_on_overrides(report.chip)) notes.push_back(*overrides);
  if (const std::optional<Note> placed = note_on_placement(report)) notes.push_back(*placed);
  if (report.mxu_fill < nearly_full && report.bound != Limit::hbm) notes.push_back(note_on_padding(report));
  return notes;
}

}  // namespace tpusim::driver
