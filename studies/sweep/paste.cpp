#include "studies/sweep/paste.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace tpusim::sweep {
namespace {

// With some to spare: upstream's kernel may need a little more than ours, and its spills are only estimated.
std::optional<int64_t> raised_limit_mib(int64_t vmem_bytes, const Chip& chip) {
  constexpr double allowance = 1.1;
  const double wanted =
      std::min(std::ceil(allowance * static_cast<double>(vmem_bytes) / (1 << 20)), std::floor(chip.vmem.capacity_mib));
  if (wanted <= chip.vmem.scoped_limit_mib) return std::nullopt;
  return static_cast<int64_t>(wanted);
}

}  // namespace

std::vector<PasteLine> paste_lines(const driver::CompiledJob& compiled, int64_t vmem_bytes) {
  const std::optional<int64_t> limit_mib = raised_limit_mib(vmem_bytes, compiled.chip());
  std::vector<PasteLine> lines;
  bool needs_flag = false;
  for (const compiler::UpstreamCall& call : compiled.upstream_calls) {
    lines.push_back({"For " + call.library, call.text});
    if (!limit_mib) continue;
    if (!call.vmem_keyword) {
      needs_flag = true;
    } else if (!call.vmem_keyword->empty()) {
      lines.back().text += fmt::format(", {}={} * 2**20", *call.vmem_keyword, *limit_mib);
    }
  }
  if (needs_flag) {
    lines.push_back({"In the environment, to raise the VMEM limit",
                     fmt::format("LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib={}", *limit_mib * 1024)});
  }
  return lines;
}

}  // namespace tpusim::sweep
