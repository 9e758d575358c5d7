#include "driver/verify/verifier.hpp"

#include <algorithm>

#include "driver/verify/patterns.hpp"
#include "driver/verify/probing.hpp"
#include "driver/verify/wording.hpp"
#include "isa/values/position.hpp"
#include "kernels/reference/reference.hpp"
#include "sim/state/mesh_memory.hpp"
#include "support/error.hpp"
#include "support/lookup.hpp"

namespace tpusim::driver {
namespace {

constexpr const char* quicker_way = "--no-verify skips this";

Writer named_writer(const Program& program, const traces::GridStep& step) {
  const Stage& stage = program.stages[step.stage];
  Writer writer{stage.name};
  if (program.chips() > 1) writer.step.emplace_back("chip", step.chip);
  for (size_t axis = 0; axis < std::min(step.indices.size(), stage.grid.size()); ++axis) {
    writer.step.emplace_back(stage.grid[axis].name, step.indices[axis]);
  }
  return writer;
}

struct CopyOnChip {
  int chip = 0;
  const Tensor* output = nullptr;
};

// Where chips that hold the same part of an output disagree, each of them must be right. This is the first that is not.
CopyOnChip copy_to_judge(const std::string& name, const Tensor& output, const Expectation& expectation,
                         const Tensors& hbm, int chips) {
  const auto is_wrong = [&](const Tensor& copy) {
    return !Judge(copy, expectation.expected, expectation.bounds).comparison().passed;
  };
  for (int chip = 1; chip < chips; ++chip) {
    const auto copy = hbm.find(sim::name_on_chip(name, chip));
    if (copy != hbm.end() && is_wrong(copy->second))
      return is_wrong(output) ? CopyOnChip{0, &output} : CopyOnChip{chip, &copy->second};
  }
  return {0, &output};
}

void keep_worst(std::vector<Mismatch>& mismatches) {
  std::ranges::stable_sort(mismatches, std::greater(), &Mismatch::roundings);
  mismatches.resize(std::min(mismatches.size(), WrongElements::most_worst));
}

bool probe_inputs(const CompiledJob& compiled, Tensors& hbm, const Progress& progress) {
  const Phase phase(progress, "Preparing inputs that expose bugs", 0, quicker_way);
  return apply_probes(compiled, hbm);
}

}  // namespace

bool can_verify(const Job& job) { return !job.reference.empty() || !job.expected.empty(); }

Verifier::Verifier(const CompiledJob& compiled, Tensors& hbm, const Progress& progress)
    : compiled_(compiled),
      hbm_(hbm),
      was_probed_(probe_inputs(compiled, hbm, progress)),
      forecast_(compiled, hbm),
      writers_(compiled.program) {}

Verification Verifier::finish(const Tensors& outputs, const Progress& progress) {
  Phase phase(progress, "Verifying", Forecast::steps, quicker_way);
  const Expectations expectations = forecast_.finish(phase);

  Verification verification{.reference = compiled_.job.reference};
  for (const auto& [name, first_copy] : outputs) {
    const auto expectation = expectations.find(name);
    if (expectation == expectations.end()) {
      verification.unverified.push_back(name);
      continue;
    }
    const CopyOnChip copy = copy_to_judge(name, first_copy, expectation->second, hbm_, compiled_.program.chips());
    const Judge judge(*copy.output, expectation->second.expected, expectation->second.bounds);
    verification.outputs.push_back({judge.comparison(), name});
    verification.tolerance = std::max(verification.tolerance, judge.tolerance());
    if (!judge.comparison().passed) explain(name, copy.chip, *copy.output, expectation->second, judge, verification);
    include(verification, verification.outputs.back());
  }
  keep_worst(verification.worst);
  verification.text = verdict_text(verification);
  verification.checked = checked_text(compiled_, verification, was_probed_);
  return verification;
}

// Completes the last of the verification's outputs.
void Verifier::explain(const std::string& name, int chip, const Tensor& output, const Expectation& expectation,
                       const Judge& judge, Verification& verification) const {
  WrongElements wrong(output.type.shape);
  judge.for_each_wrong([&](const WrongElement& element) { wrong.add(element); });
  if (wrong.count() == 0) return;
  verification.outputs.back().wrong = wrong.count();
  verification.outputs.back().wrong_ranges = wrong.ranges();

  const std::string_view axes = expectation.is_from_file ? "" : reference::find(compiled_.job.reference).axes;
  const bool is_slight = !judge.has_local_errors() && !expectation.bounds.tolerance;
  std::string pattern = fmt::format("{} is {}wrong {}", name, is_slight ? "slightly " : "", wrong.place_text(axes));
  if (chip > 0) pattern += fmt::format(" on chip {}, though right on chip 0", chip);
  if (const std::string values = wrong.values_text(); !values.empty()) pattern += "; " + values;
  verification.patterns.push_back(pattern);
  if (!expectation.bounds.tolerance && !is_slight) {
    const std::string mistake = matching_mistake(name, judge, wrong.sample_rows());
    if (!mistake.empty()) verification.patterns.push_back(fmt::format("{} is what comes out if {}", name, mistake));
  }

  const int tensor = index_named(compiled_.program.tensors, name).value();
  for (const WrongElement& element : wrong.worst()) {
    Mismatch& mismatch = verification.worst.emplace_back(
        Mismatch{name, unravel(element.flat, output.type.shape), element.got, element.expected, element.roundings});
    if (const auto step = writers_.writer_of(tensor, mismatch.index, chip))
      mismatch.writer = named_writer(compiled_.program, *step);
  }
}

std::string Verifier::matching_mistake(const std::string& name, const Judge& judge,
                                       const std::vector<int64_t>& rows) const {
  const Job& job = compiled_.job;
  for (const reference::Mistake& mistake : reference::find(job.reference).likely_mistakes) {
    const reference::Outputs changed =
        reference::compute(job.reference, forecast_.inputs(), reference_settings(job),
                           {.formats = formats_of(compiled_), .mistake = &mistake, .only_rows = rows});
    const auto expected = changed.find(name);
    const auto matches = [&](int64_t row) { return judge.is_explained_by(expected->second, row); };
    if (expected != changed.end() && std::ranges::all_of(rows, matches)) return std::string(mistake.text);
  }
  return "";
}

}  // namespace tpusim::driver
