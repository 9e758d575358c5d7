#include "driver/run/capacity.hpp"

#include <algorithm>
#include <optional>

#include "isa/analysis/footprint.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

constexpr int max_compilations = 200;

struct Candidate {
  Settings given;            // the other keys take their defaults, which may follow these
  Settings tiling;           // every key
  int64_t used_bytes = 0;    // by the stage that needs the most
  int64_t excess_bytes = 0;  // over the limit, summed over the stages
};

Candidate measure(const CompiledJob& compiled) {
  const int64_t limit = vmem_limit_bytes(compiled.job);
  Candidate candidate{compiled.given_tiling, compiled.job.tiling};
  for (const Footprint& space : compiled.schedule().footprints) {
    const int64_t used = space.vmem_bytes();
    candidate.used_bytes = std::max(candidate.used_bytes, used);
    candidate.excess_bytes += std::max<int64_t>(used - limit, 0);
  }
  return candidate;
}

// Walks down the kernel's candidates, one key at a time, always by the step that frees the most.
class TilingSearch {
 public:
  explicit TilingSearch(const CompiledJob& start) : start_(start) {}

  std::optional<Candidate> find() {
    Candidate current = measure(start_);
    while (true) {
      std::vector<Candidate> steps;
      for (const compiler::Option& key : start_.signature.tiling) {
        if (std::optional<Candidate> step = step_down(current, key)) steps.push_back(std::move(*step));
      }
      if (steps.empty()) return std::nullopt;
      // Of those that fit, the largest is nearest to what was asked for.
      const Candidate& best = *std::ranges::min_element(
          steps, {}, [](const Candidate& step) { return std::pair(step.excess_bytes, -step.used_bytes); });
      if (best.excess_bytes == 0) return best;
      current = best;
    }
  }

 private:
  // The tiling with one key lowered to the next value that the kernel accepts.
  std::optional<Candidate> step_down(const Candidate& from, const compiler::Option& key) {
    std::vector<Setting> choices = key.choices;
    std::ranges::sort(choices, std::greater());
    Job job = start_.job;
    job.tiling = from.given;
    for (const Setting& choice : choices) {
      if (choice >= from.tiling.at(key.name) || ++compilations_ > max_compilations) continue;
      job.tiling[key.name] = choice;
      try {
        return measure(compile_job(job));
      } catch (const Error&) {
        continue;
      }
    }
    return std::nullopt;
  }

  const CompiledJob& start_;
  int compilations_ = 0;
};

std::string way_out(const CompiledJob& compiled) {
  const std::optional<Candidate> found = TilingSearch(compiled).find();
  if (!found) return "";
  std::vector<std::string> flags;
  for (const compiler::Option& key : compiled.signature.tiling) {
    const Setting& value = found->tiling.at(key.name);
    if (value == key.value || !found->given.contains(key.name)) continue;
    flags.push_back(fmt::format("--set tiling.{}={}", key.name, to_string(value)));
  }
  return fmt::format("\nThis tiling fits, in {}: {}", format_bytes(found->used_bytes), join(flags, " "));
}

}  // namespace

void check_job_capacity(const CompiledJob& compiled, const Progress& progress) {
  try {
    check_capacity(compiled.program, compiled.schedule().footprints, compiled.chip(), vmem_limit_bytes(compiled.job));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::does_not_fit || measure(compiled).excess_bytes == 0) throw;
    const Phase phase(progress, "Looking for a tiling that fits");
    throw Error(error.kind(), error.what() + way_out(compiled));
  }
}

}  // namespace tpusim::driver
