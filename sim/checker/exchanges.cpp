#include "sim/checker/exchanges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace tpusim::sim {

// When an access may happen, counted in the steps of the cores of the chip whose memory it touches.
struct ExchangeChecker::Span {
  const ExchangeLog::Access* access = nullptr;
  std::array<int, max_cores> earliest{};  // by core: how many steps it has taken when the access may begin
  int witness = 0;                        // the core that learns of its end
  int end = 0;                            // the step of that core before which it has ended
  bool is_shared = false;                 // a DMA that the checker of a single core does not follow

  [[nodiscard]] bool precedes(const Span& other) const { return end < other.earliest[witness]; }
  [[nodiscard]] bool races_with(const Span& other) const {
    return (access->is_write || other.access->is_write) && !precedes(other) && !other.precedes(*this) &&
           overlap(access->place, other.access->place);
  }
};

std::vector<ExchangeChecker::Span> ExchangeChecker::spans_of(const std::vector<ExchangeLog::Access>& accesses,
                                                             const std::vector<Precedence>& cores) const {
  std::vector<Span> spans;
  for (const ExchangeLog::Access& access : accesses) {
    const int core = access.origin.core;
    Span& span = spans.emplace_back(Span{.access = &access, .witness = within_chip(core), .end = access.step});
    for (size_t other = 0; other < cores.size(); ++other)
      span.earliest[other] = cores[other].earliest(core, access.step + (access.is_dma ? 1 : 0));
    if (!access.is_dma) continue;
    const Counter& counter = log_.tallies()[log_.cores()[core].steps[access.step].tally].counter;
    span.witness = within_chip(counter.core);
    span.end = cores[span.witness].awaited_at(core, access.step);
    span.is_shared = sharing_.is_shared(*counter.place.view);
  }
  return spans;
}

// Upstream kernels overwrite the source of a DMA that they cannot wait for by itself, as it shares its semaphore.
bool ExchangeChecker::is_forgiven(const ExchangeLog::Access& write, const ExchangeLog::Access& read) const {
  if (!program_.lenient || read.is_write || !read.is_dma || write.origin.core != read.origin.core) return false;
  return log_.cores()[read.origin.core].steps[read.step].presumed_end < write.step;
}

void ExchangeChecker::warn_of_unawaited_source(const ExchangeLog::Access& write, const ExchangeLog::Access& read,
                                               FoldedWarnings& warnings) const {
  const FileLine where = program_.file_line(stage_.code[write.origin.position].source);
  const std::string& subject = program_.name_of(stage_, *write.place.view);
  if (!warnings.is_new(WarningKind::unawaited_source, where, subject)) return;
  const std::string message = fmt::format(
      "race: this writes {} while the DMA at {} may be reading it. That is safe only if DMAs end in the order in which "
      "they start, which nothing promises; wait for that DMA on a semaphore of its own",
      describe(program_, stage_, write.place), describe_line(program_, stage_, read.origin.position));
  warnings.add({WarningKind::unawaited_source, message, where,
                describe_moment(program_, stage_, log_.moment_of(write.origin)), subject});
}

// Goes through the accesses in the order in which they may begin, and keeps those that may not have ended.
std::optional<std::string> ExchangeChecker::find_overlap(std::vector<Span> spans, int owner,
                                                         FoldedWarnings& warnings) const {
  const int clock = within_chip(owner);
  std::ranges::stable_sort(spans, {},
                           [&](const Span& span) { return std::pair(span.earliest[clock], span.access->origin.core); });
  std::vector<const Span*> open_shared;
  std::vector<const Span*> open_private;
  for (const Span& span : spans) {
    for (std::vector<const Span*>* open : {&open_shared, &open_private}) {
      if (open == &open_private && !span.is_shared) continue;
      std::erase_if(*open, [&](const Span* other) { return other->witness == clock && other->precedes(span); });
      for (const Span* rival : *open) {
        if (!span.races_with(*rival)) continue;
        if (!is_forgiven(*span.access, *rival->access)) return describe_race(span, *rival, owner);
        warn_of_unawaited_source(*span.access, *rival->access, warnings);
      }
    }
    (span.is_shared ? open_shared : open_private).push_back(&span);
  }
  return std::nullopt;
}

std::string ExchangeChecker::describe_race(const Span& one, const Span& other, int owner) const {
  const auto is_foreign = [&](const Span& span) {
    const int core = span.access->origin.core;
    return span.access->place.view->space == Space::hbm ? chip_of(core) != chip_of(owner) : core != owner;
  };
  const bool blames_other = is_foreign(other) && !is_foreign(one);
  const ExchangeLog::Access& blamed = *(blames_other ? other : one).access;
  const ExchangeLog::Access& rival = *(blames_other ? one : other).access;
  const auto core_name = [&](int core) { return describe_core(program_, stage_, core); };
  const std::string place = describe(program_, stage_, blamed.place);
  const std::string line = describe_line(program_, stage_, rival.origin.position);
  const std::string_view between = program_.chips() > 1 ? "chips" : "cores";
  std::string message;
  if (is_foreign(one) && is_foreign(other)) {
    message = fmt::format(
        "race between {}: this DMA writes {} on {}, and so may the one that {} starts at {}. Give each a part of its "
        "own, or "
        "have {} signal once it has waited for the first",
        between, place, core_name(owner), core_name(rival.origin.core), line, core_name(owner));
  } else if (is_foreign(one) || is_foreign(other)) {
    message = fmt::format(
        "race between {0}: this DMA writes {1} on {2}, which may {3} it at {4} meanwhile. If that comes later, wait "
        "for the DMA "
        "first, on a semaphore that no other sender can fill. If it comes earlier, have {2} signal after it, and wait "
        "for that here",
        between, place, core_name(owner), rival.is_write ? "be writing" : "still be reading", line);
  } else {
    message = fmt::format("race: this {} {} while the {} at {} may be {} it; wait for that DMA first",
                          blamed.is_write ? "writes" : "reads", place, rival.is_dma ? "DMA" : "other core", line,
                          rival.is_write ? "writing" : "reading");
  }
  return in_context(program_, stage_, log_.moment_of(blamed.origin), message);
}

void ExchangeChecker::warn_of_early_writes(const std::vector<Span>& spans, int owner, FoldedWarnings& warnings) const {
  for (const Span& span : spans) {
    const ExchangeLog::Access& access = *span.access;
    if (chip_of(access.origin.core) == chip_of(owner) || std::ranges::max(span.earliest) > 0) continue;
    const std::string message = fmt::format(
        "this DMA writes {} on chip {}, which may still be running an earlier kernel. A kernel that uses the barrier "
        "semaphore must itself wait for each chip that it writes to",
        describe(program_, stage_, access.place), chip_of(owner));
    warnings.add({WarningKind::early_remote_write, message,
                  program_.file_line(stage_.code[access.origin.position].source),
                  describe_moment(program_, stage_, log_.moment_of(access.origin)),
                  program_.name_of(stage_, *access.place.view)});
    return;
  }
}

std::optional<std::string> ExchangeChecker::find_race(FoldedWarnings& warnings) const {
  const bool has_barrier = std::ranges::any_of(stage_.buffers, &Buffer::is_barrier);
  std::vector<Precedence> cores;
  int chip = -1;
  for (const auto& [memory, accesses] : log_.accesses()) {
    const int owner = memory.first;
    if (std::exchange(chip, chip_of(owner)) != chip_of(owner)) {
      cores.clear();
      for (int core = 0; core < stage_.cores; ++core) cores.emplace_back(log_, core_number(chip, core));
    }
    std::vector<Span> spans = spans_of(accesses, cores);
    if (has_barrier) warn_of_early_writes(spans, owner, warnings);
    if (std::optional<std::string> race = find_overlap(std::move(spans), owner, warnings)) return race;
  }
  return std::nullopt;
}

std::optional<std::string> ExchangeChecker::find_untaken() const {
  std::vector<int64_t> added(log_.tallies().size());
  for (const ExchangeLog::Core& core : log_.cores()) {
    for (const ExchangeLog::Step& step : core.steps) added[step.tally] += step.takes() ? 0 : step.amount;
  }
  // The last addition to a semaphore is the likeliest to be one too many.
  for (const ExchangeLog::Core& core : log_.cores()) {
    for (auto step = core.steps.rbegin(); step != core.steps.rend(); ++step) {
      const ExchangeLog::Tally& tally = log_.tallies()[step->tally];
      const int64_t left = added[step->tally] - tally.taken;
      if (step->takes() || left <= 0) continue;
      const bool is_signal = stage_.code[step->origin.position].opcode == Opcode::signal;
      const std::string message = fmt::format(
          "nobody {}: the kernel ends with {}{} left in the semaphore {} of {}. A semaphore must end at zero; add the "
          "missing wait",
          is_signal ? "takes this signal" : "waits for this DMA", left, is_signal ? "" : " bytes",
          describe(program_, stage_, tally.counter.place), describe_core(program_, stage_, tally.counter.core));
      return in_context(program_, stage_, log_.moment_of(step->origin), message);
    }
  }
  return std::nullopt;
}

}  // namespace tpusim::sim
