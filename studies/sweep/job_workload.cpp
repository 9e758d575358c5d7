#include "studies/sweep/job_workload.hpp"

#include <algorithm>

#include "assembler/binary.hpp"
#include "driver/report/report_json.hpp"
#include "isa/analysis/footprint.hpp"
#include "studies/sweep/axes.hpp"
#include "studies/sweep/carried_schedule.hpp"
#include "studies/sweep/paste.hpp"
#include "studies/sweep/store.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

constexpr int64_t mebibyte = 1 << 20;

std::optional<Failure> overflow_of(const driver::CompiledJob& compiled, int64_t vmem_limit) {
  try {
    check_capacity(compiled.program, compiled.schedule().footprints, compiled.chip(), vmem_limit);
    return std::nullopt;
  } catch (const Error& error) {
    return failure_of(error);
  }
}

int64_t needed_vmem_bytes(const driver::CompiledJob& compiled) {
  int64_t needed = 0;
  for (const Footprint& space : compiled.schedule().footprints) needed = std::max(needed, space.vmem_bytes());
  return needed;
}

std::optional<int64_t> needed_vmem_limit_mib(const driver::CompiledJob& compiled) {
  const int64_t needed = needed_vmem_bytes(compiled);
  const auto capacity = static_cast<int64_t>(compiled.chip().vmem.capacity_mib * mebibyte);
  if (needed <= vmem_limit_bytes(compiled.job) || overflow_of(compiled, capacity)) return std::nullopt;
  return cdiv(needed, mebibyte);
}

void check_swept_keys(const driver::CompiledJob& compiled, const Json& values) {
  for (const auto& [alias, key] : compiled.signature.aliases) {
    if (!values.contains("tiling." + alias) || !values.contains("tiling." + key)) continue;
    refuse("{}: tiling.{} is another name for {}, which is swept too; keep one", compiled.job.name, alias, key);
  }
  for (const auto& [key, reason] : compiled.ignored_keys) {
    if (values.contains(key)) refuse("{}: {} cannot be swept: {}", compiled.job.name, key, reason);
  }
}

// The sizes that clamped tiling keys run at, under the names that the sweep gives those keys.
std::map<std::string, int64_t> clamped_values(const driver::CompiledJob& compiled, const Json& values) {
  std::map<std::string, int64_t> clamped;
  const auto note = [&](const std::string& spelling, const std::string& key) {
    const auto size = compiled.clamped_tiling.find(key);
    if (size != compiled.clamped_tiling.end() && values.contains("tiling." + spelling))
      clamped["tiling." + spelling] = std::get<int64_t>(size->second);
  };
  for (const compiler::Option& key : compiled.signature.tiling) note(key.name, key.name);
  for (const auto& [alias, key] : compiled.signature.aliases) note(alias, key);
  return clamped;
}

// A digest of what the result depends on. It leaves out the paths of tensor files, which count by their contents.
std::string identity_of(const driver::CompiledJob& compiled, const std::vector<driver::JobFile>& files) {
  const driver::Job& job = compiled.job;
  Json identity = driver::to_json(job);
  for (const auto& [key, sources] : {std::pair("inputs", &job.inputs), std::pair("expected", &job.expected)}) {
    for (const auto& [tensor, source] : *sources) {
      const auto* path = std::get_if<driver::TensorPath>(&source);
      if (path == nullptr) continue;
      const auto file = std::ranges::find(files, path->file.string(), &driver::JobFile::path);
      identity[key][tensor] = Json::array({file - files.begin(), path->array});
    }
  }
  identity["sources"] = compiled.source_texts();
  return digest(one_line(identity));
}

Prepared prepare_job(const driver::Job& job, const Json& values) {
  const driver::CompiledJob compiled = driver::compile_job(job);
  check_swept_keys(compiled, values);
  const std::string program = digest(encode_binary(compiled.program));
  const std::string schedule = pack_schedule(compiled);
  const std::vector<driver::JobFile> files = files_of(compiled);
  return {.identity = program + identity_of(compiled, files),
          .program = program,
          .files = files,
          .job = PackedJson(driver::to_json(compiled.job)),
          .paste_lines = paste_lines(compiled, needed_vmem_bytes(compiled)),
          .upstream_refusals = compiled.upstream_refusals,
          .clamped = clamped_values(compiled, values),
          .needs_vmem_limit_mib = needed_vmem_limit_mib(compiled),
          .rejection = overflow_of(compiled, vmem_limit_bytes(job)),
          .schedule = schedule.empty() ? PackedJson() : PackedJson(schedule)};
}

Json time_job(const driver::Job& job, const Prepared& prepared) {
  driver::CompiledJob compiled = driver::compile_job(job);
  if (const Json schedule = prepared.schedule.unpack(); schedule.is_string()) unpack_schedule(schedule, compiled);
  return to_json(make_report(compiled, run(compiled, {.simulation = {.timing_only = true}, .suggest_tiling = false})));
}

}  // namespace

driver::Job job_at(driver::Job job, const Json& values) {
  for (const std::string& key : keys_in_order(values)) set_key(job, key, values[key]);
  return job;
}

Workload job_workload(const driver::Job& job) {
  return {.criteria = kernel_criteria(),
          .prepare = [&job](const Json& values) { return prepare_job(job_at(job, values), values); },
          .time = [&job](const Point& point) { return time_job(job_at(job, point.values), point.prepared); }};
}

}  // namespace tpusim::sweep
