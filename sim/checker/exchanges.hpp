// Judges how the cores of a stage worked together, from its log: once it has ended, or has stopped at a fault.
#pragma once

#include <optional>
#include <string>

#include "sim/checker/exchange_log.hpp"
#include "sim/checker/precedence.hpp"

namespace tpusim::sim {

// Its arguments must outlive it. Each message names its line and its moment.
class ExchangeChecker {
 public:
  ExchangeChecker(const Program& program, const Stage& stage, const Sharing& sharing, const ExchangeLog& log)
      : program_(program), stage_(stage), sharing_(sharing), log_(log) {}

  // Two accesses to one place that some timing lets overlap, or swap. It also warns of a write to a chip that may not
  // have begun the stage, and in a lenient kernel of a race that DMAs which end in order would avoid.
  [[nodiscard]] std::optional<std::string> find_race(FoldedWarnings& warnings) const;
  // A signal or a DMA that is left in its semaphore.
  [[nodiscard]] std::optional<std::string> find_untaken() const;

 private:
  struct Span;

  [[nodiscard]] std::vector<Span> spans_of(const std::vector<ExchangeLog::Access>& accesses,
                                           const std::vector<Precedence>& cores) const;
  [[nodiscard]] std::optional<std::string> find_overlap(std::vector<Span> spans, int owner,
                                                        FoldedWarnings& warnings) const;
  [[nodiscard]] bool is_forgiven(const ExchangeLog::Access& write, const ExchangeLog::Access& read) const;
  void warn_of_unawaited_source(const ExchangeLog::Access& write, const ExchangeLog::Access& read,
                                FoldedWarnings& warnings) const;
  void warn_of_early_writes(const std::vector<Span>& spans, int owner, FoldedWarnings& warnings) const;
  [[nodiscard]] std::string describe_race(const Span& one, const Span& other, int owner) const;

  const Program& program_;
  const Stage& stage_;
  const Sharing& sharing_;
  const ExchangeLog& log_;
};

}  // namespace tpusim::sim
