#include "driver/verify/wording.hpp"

#include <algorithm>

#include "driver/verify/expectations.hpp"
#include "kernels/reference/reference.hpp"
#include "support/figures.hpp"

namespace tpusim::driver {
namespace {

// "bf16", or "bf16 and f32" if the outputs differ.
std::string output_types(const CompiledJob& compiled, const Verification& verification) {
  const reference::Formats formats = formats_of(compiled);
  std::string text;
  for (const DTypeInfo& type : dtype_table) {
    const auto has_it = [&](const OutputComparison& output) { return formats.outputs.at(output.name) == type.dtype; };
    if (std::ranges::any_of(verification.outputs, has_it))
      text += fmt::format("{}{}", text.empty() ? "" : " and ", name(type.dtype));
  }
  return text;
}

}  // namespace

std::string verdict_text(const Verification& verification) {
  std::string text = fmt::format(
      "{} against {}: ", verification.passed ? "Verified" : "WRONG",
      verification.reference.empty() ? "the expected files" : "the " + verification.reference + " reference");
  if (verification.wrong > 0)
    text += fmt::format("{} of {} elements differ, ", format_count(verification.wrong),
                        format_count(verification.compared));
  text += fmt::format("relative L2 error {:.1e}", verification.relative_l2_error);
  if (verification.not_finite > 0) {
    text += fmt::format("; NaN or infinite in {} of {} elements", format_count(verification.not_finite),
                        format_count(verification.compared));
  }
  if (verification.skipped > 0)
    text += fmt::format("; {} undefined elements skipped", format_count(verification.skipped));
  return text;
}

std::string checked_text(const CompiledJob& compiled, const Verification& verification, bool was_probed) {
  const Job& job = compiled.job;
  if (job.tolerance) {
    return fmt::format(
        R"(each output as a whole, to the job's tolerance of {:.2g}; without "tolerance", every row and element is checked)",
        *job.tolerance);
  }
  if (!job.expected.empty())
    return fmt::format("every row and element against its row's scale, and each output to a tolerance of {:.2g}",
                       verification.tolerance);
  const std::string inputs =
      was_probed ? fmt::format("inputs that exercise {}", reference::find(job.reference).probing.exercises)
                 : "the job's inputs";
  return fmt::format("every row and element of the {} outputs to their rounding error, on {}",
                     output_types(compiled, verification), inputs);
}

}  // namespace tpusim::driver
