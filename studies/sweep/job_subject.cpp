#include "studies/sweep/job_subject.hpp"

#include <algorithm>

#include "assembler/binary.hpp"
#include "driver/report/report.hpp"
#include "isa/analysis/footprint.hpp"
#include "studies/sweep/axes.hpp"
#include "studies/sweep/store.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

constexpr int64_t mebibyte = 1 << 20;

// Null if it fits.
Json overflow_of(const driver::CompiledJob& compiled, int64_t vmem_limit) {
  try {
    check_capacity(compiled.program, compiled.chip(), vmem_limit);
    return nullptr;
  } catch (const Error& error) {
    return error_document(error);
  }
}

Json notes_on(const driver::CompiledJob& compiled) {
  Json notes{{"upstream_refusals", compiled.upstream_refusals}};
  if (!compiled.upstream_call.empty()) notes["upstream_call"] = compiled.upstream_call;

  int64_t needed = 0;
  for (const Stage& stage : compiled.program.stages)
    needed = std::max(needed, footprint(stage, compiled.chip()).vmem_bytes());
  const auto capacity = static_cast<int64_t>(compiled.chip().vmem.capacity_mib * mebibyte);
  if (needed > vmem_limit_bytes(compiled.job) && overflow_of(compiled, capacity).is_null())
    notes["needs_vmem_limit_mib"] = cdiv(needed, mebibyte);
  return notes;
}

Outline outline_of(const driver::Job& swept, const Json& values) {
  const driver::Job job = job_at(swept, values);
  const driver::CompiledJob compiled = driver::compile_job(job);
  for (const auto& [alias, key] : compiled.signature.aliases) {
    if (!values.contains("tiling." + alias) || !values.contains("tiling." + key)) continue;
    refuse("{}: tiling.{} is another name for {}, which is swept too; keep one", job.name, alias, key);
  }
  for (const auto& [key, reason] : compiled.ignored_keys) {
    if (values.contains(key)) refuse("{}: {} cannot be swept: {}", job.name, key, reason);
  }
  Outline outline{.program = digest(encode_binary(compiled.program)),
                  .job = driver::to_json(compiled.job),
                  .notes = notes_on(compiled),
                  .rejection = overflow_of(compiled, vmem_limit_bytes(job))};

  // A tensor file counts by its contents, wherever it lies.
  Json identity = outline.job;
  for (const auto& [key, sources] : {std::pair("inputs", &job.inputs), std::pair("expected", &job.expected)}) {
    for (const auto& [name, source] : *sources) {
      const auto* path = std::get_if<driver::TensorPath>(&source);
      if (path == nullptr) continue;
      outline.files.push_back(path->file);
      identity[key][name] = path->array;
    }
  }
  identity["sources"] = compiled.source_texts();
  outline.identity = outline.program + digest(write_json(identity));
  return outline;
}

Json hbm_traffic(const Json& report) {
  return report.at("hbm").at("read_bytes").get<int64_t>() + report.at("hbm").at("write_bytes").get<int64_t>();
}

}  // namespace

driver::Job job_at(driver::Job job, const Json& values) {
  for (const std::string& key : keys_in_order(values)) set_key(job, key, values[key]);
  return job;
}

Criteria kernel_criteria() {
  using Form = Figure::Form;
  return {.time = {"time_us", "time", Form::microseconds, figure_at("/time_us")},
          .space = {"vmem_bytes", "VMEM", Form::bytes, figure_at("/vmem/used_bytes")},
          .others = {{"cycles", "", Form::number, figure_at("/cycles")},
                     {"hbm_bytes", "HBM traffic", Form::bytes, hbm_traffic},
                     {"share_of_peak", "", Form::share, figure_at("/share_of_peak")},
                     {"mxu_utilization", "MXU", Form::share, figure_at("/utilization/mxu")},
                     {"vpu_utilization", "VPU", Form::share, figure_at("/utilization/vpu")},
                     {"hbm_utilization", "HBM", Form::share, figure_at("/utilization/hbm")},
                     {"bound", "bound", Form::word, figure_at("/bound")}},
          .is_tuned = [](const std::string& key) { return key == "tiling" || key.starts_with("tiling."); }};
}

Subject job_subject(const driver::Job& job) {
  const auto report_with = [&job](const sim::Options& simulation) {
    return [&job, simulation](const Json& values) {
      return report_of(job_at(job, values), {.simulation = simulation, .suggest_tiling = false});
    };
  };
  return {.criteria = kernel_criteria(),
          .outline = [&job](const Json& values) { return outline_of(job, values); },
          .time = report_with({.timing_only = true}),
          .verify = report_with({})};
}

}  // namespace tpusim::sweep
