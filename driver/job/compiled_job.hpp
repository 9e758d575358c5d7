// From a job to the program that it runs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/compile.hpp"
#include "driver/job/job.hpp"
#include "driver/job/kernel_source.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::driver {

// For assembly and binary programs the signature holds just the name.
struct CompiledJob : compiler::Compiled {
  Job job;                     // with every default filled in, and tiling keys under their own names
  Settings given_tiling;       // the part of that tiling that is not a default
  std::optional<Slice> slice;  // that holds the mesh; empty on one chip
  // Why a key of the job, such as "shape.rows", has no effect.
  std::map<std::string, std::string> ignored_keys;

  // Made on first use, so the program and the chip must not change after that. Copies share it.
  mutable std::shared_ptr<const sim::Schedule> known_schedule;

  [[nodiscard]] const sim::Schedule& schedule() const;
  [[nodiscard]] const Chip& chip() const { return job.chip.figures; }
  // Empty on one chip.
  [[nodiscard]] std::vector<sim::Axis> topology() const;
  [[nodiscard]] std::map<std::string, std::string> source_texts() const;  // by file name
};

// The kernel's options as the job resolves them. It works even for an illegal tiling.
compiler::Signature describe_job(const Job& job);

using IrDump = std::function<void(std::string_view pass, const std::string& ir)>;

// Of floating-point input files it reads just the headers. It does not check that the program fits the chip.
CompiledJob compile_job(const Job& job, const IrDump& dump_ir = {});
// What the compiler was asked for, when compile_job() made `program` from the job's source.
compiler::Request request_of(const Job& job, const Program& program);

}  // namespace tpusim::driver
