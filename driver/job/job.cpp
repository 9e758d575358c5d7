#include "driver/job/job.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "driver/job/kernel_source.hpp"
#include "kernels/reference/reference.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view default_chip = "v5e";

// A value for one of the job's keys, or for one entry of it: "tiling" and "block_q".
struct Assignment {
  std::string key;
  std::string entry;
  const Json& value;
  const fs::path& folder;

  [[nodiscard]] std::string what() const { return entry.empty() ? key : key + "." + entry; }
};

// Sets one entry of a map, or replaces them all. A null dimension, tiling or tensor returns to its default.
template <typename Map, typename Read>
void assign_entries(Map& map, const Assignment& given, Read read) {
  if (given.entry.empty()) {
    map.clear();
    if (given.value.is_null()) return;
    for (const auto& [entry, value] : as_object(given.value, given.key).items()) {
      if (entry.empty()) refuse("{} has a key with no name", given.key);
      assign_entries(map, {given.key, entry, value, given.folder}, read);
    }
  } else if (given.value.is_null() && given.key != "params") {
    map.erase(given.entry);
  } else {
    map[given.entry] = read(given);
  }
}

Setting read_setting(const Assignment& given) { return as_setting(given.value, given.what()); }
Setting read_dimension(const Assignment& given) { return as_integer(given.value, given.what()); }
TensorSource read_source(const Assignment& given) {
  return read_tensor_source(given.value, given.folder, given.what());
}

Setting read_parameter(const Assignment& given) {
  Setting setting = read_setting(given);
  auto* text = std::get_if<std::string>(&setting);
  if (text != nullptr && given.entry == "precision") *text = lower_case(*text);
  return setting;
}

TensorSource read_expected(const Assignment& given) {
  TensorSource source = read_source(given);
  if (!std::holds_alternative<TensorPath>(source))
    refuse("{} is {}; name a tensor file", given.what(), excerpt(given.value));
  return source;
}

void assign_chip(Job& job, const Assignment& given) {
  if (given.entry.empty() || given.entry == "base") {
    job.chip = read_chip(given.value, given.folder);
  } else {
    override_chip(job.chip, given.entry, given.value);
  }
}

void assign_slice(Job& job, const Assignment& given) {
  job.chips.slice.clear();
  if (given.value.is_null()) return;
  const Slice slice = read_slice(as_text(given.value, given.key));
  job.chips.slice = slice.name;
  const bool is_own_chip = job.chip.shipped.empty() && !job.chip.figures.name.empty();
  if (!is_own_chip && job.chip.shipped != slice.generation) job.chip = shipped_chip(slice.generation);
}

void assign_mesh(Job& job, const Assignment& given) {
  if (given.entry.empty()) {
    job.chips.mesh = read_mesh(given.value, given.key);
  } else {
    set_mesh_axis(job.chips.mesh, given.entry, given.value);
  }
}

void assign_split(Job& job, const Assignment& given) {
  assign_entries(job.chips.split, given,
                 [](const Assignment& each) { return read_partition(each.value, each.what()); });
}

void assign_kernel(Job& job, const Assignment& given) {
  job.kernel = resolve_kernel(as_text(given.value, given.key), given.folder);
  job.kernel_text.reset();
}

void assign_tiling(Job& job, const Assignment& given) {
  assign_entries(job.tiling, given, read_setting);
  std::erase_if(job.tiling_overrides,
                [&](const std::string& key) { return given.entry.empty() || key == given.entry; });
  if (!given.entry.empty()) job.tiling_overrides.push_back(given.entry);
}

void assign_seed(Job& job, const Assignment& given) {
  const int64_t seed = as_integer(given.value, given.key);
  if (seed < 0) refuse("seed is {}; give a whole number from 0", seed);
  job.seed = seed;
}

void assign_vmem_limit(Job& job, const Assignment& given) {
  job.vmem_limit_mib.reset();
  if (given.value.is_null()) return;
  const bool is_max = given.value.is_string() && lower_case(given.value.get<std::string>()) == "max";
  const double limit = is_max ? std::numeric_limits<double>::infinity() : as_number(given.value, given.key);
  if (limit <= 0) refuse(R"(vmem_limit_mib is {}; give a positive number, or "max")", limit);
  job.vmem_limit_mib = limit;
}

void assign_reference(Job& job, const Assignment& given) {
  job.reference = given.value.is_null() ? "" : as_text(given.value, given.key);
  const std::vector<std::string> names = reference::names();
  if (!given.value.is_null() && std::ranges::find(names, job.reference) == names.end()) {
    refuse("no reference is named '{}'; {}", job.reference, suggest(job.reference, names));
  }
}

void assign_tolerance(Job& job, const Assignment& given) {
  job.tolerance = given.value.is_null() ? std::nullopt : std::optional(as_number(given.value, given.key));
  if (job.tolerance && *job.tolerance < 0) refuse("tolerance is {}; give a relative error from 0", *job.tolerance);
}

void assign_sweep(Job& job, const Assignment& given) {
  if (given.entry.empty()) {
    job.sweep = given.value.is_null() ? nullptr : std::make_shared<Json>(as_object(given.value, given.key));
    return;
  }
  Json sweep = job.sweep ? *job.sweep : Json::object();
  sweep[given.entry] = given.value;
  if (given.value.is_null()) sweep.erase(given.entry);
  job.sweep = std::make_shared<Json>(std::move(sweep));
}

struct JobKey {
  std::string_view name;
  bool has_entries;
  void (*assign)(Job&, const Assignment&);
};

// clang-format off
constexpr std::array job_keys{
  JobKey{"format",         false, [](Job&, const Assignment& given) { check_format(given.value, given.key); }},
  JobKey{"description",    false, [](Job&, const Assignment& given) { as_text(given.value, given.key); }},
  JobKey{"chip",           true,  assign_chip},
  JobKey{"slice",          false, assign_slice},
  JobKey{"mesh",           true,  assign_mesh},
  JobKey{"split",          true,  assign_split},
  JobKey{"kernel",         false, assign_kernel},
  JobKey{"shape",          true,  [](Job& job, const Assignment& given) { assign_entries(job.shape, given, read_dimension); }},
  JobKey{"params",         true,  [](Job& job, const Assignment& given) { assign_entries(job.params, given, read_parameter); }},
  JobKey{"tiling",         true,  assign_tiling},
  JobKey{"inputs",         true,  [](Job& job, const Assignment& given) { assign_entries(job.inputs, given, read_source); }},
  JobKey{"seed",           false, assign_seed},
  JobKey{"vmem_limit_mib", false, assign_vmem_limit},
  JobKey{"expected",       true,  [](Job& job, const Assignment& given) { assign_entries(job.expected, given, read_expected); }},
  JobKey{"reference",      false, assign_reference},
  JobKey{"tolerance",      false, assign_tolerance},
  JobKey{"sweep",          true,  assign_sweep},
  JobKey{"tune",           false, [](Job& job, const Assignment& given) { job.tune = as_boolean(given.value, given.key); }},
};
// clang-format on

void assign(Job& job, std::string_view dotted, const Json& value, const fs::path& folder) {
  const size_t dot = dotted.find('.');
  const std::string key(dotted.substr(0, dot));
  const auto* const known = std::ranges::find(job_keys, key, &JobKey::name);
  if (known == job_keys.end()) {
    std::vector<std::string> names;
    names.reserve(job_keys.size());
    for (const JobKey& each : job_keys) names.emplace_back(each.name);
    refuse("a job has no key '{}'; {}", key, suggest(key, names));
  }
  const bool has_entry = dot != std::string_view::npos;
  if (has_entry && (!known->has_entries || dot + 1 == dotted.size()))
    refuse("a job has no key '{}'; set {}", dotted, key);
  known->assign(job, {key, has_entry ? std::string(dotted.substr(dot + 1)) : "", value, folder});
}

Json sources_json(const std::map<std::string, TensorSource>& sources) {
  Json object = Json::object();
  for (const auto& [name, source] : sources) {
    if (Json value = to_json(source); !value.is_null()) object[name] = std::move(value);
  }
  return object;
}

}  // namespace

bool names_json_file(const std::string& argument) {
  const fs::path path(argument);
  return !kernel_file_form(argument) && (path.has_extension() || path.has_parent_path() || file_exists(path));
}

bool is_report(const Json& document) { return document.contains("job") && document.contains("cycles"); }

Job load_job(const std::string& argument) {
  if (argument == "-") return read_job(parse_json(read_file("/dev/stdin"), "the job"));
  if (!names_json_file(argument)) return example_job(argument);
  return read_job(read_json(argument), resolve_path(".", argument).parent_path(), argument);
}

Job example_job(const std::string& kernel) {
  return {.name = kernel,
          .folder = ".",
          .kernel = resolve_kernel(kernel, "."),
          .chip = shipped_chip(default_chip),
          .use_example_shape = true};
}

Job read_job(const Json& document, const fs::path& folder, const std::string& name) {
  if (is_report(as_object(document, name))) {
    if (document.contains("format")) check_format(document["format"], name + ": format");
    return read_job(document["job"], folder, name);
  }
  if (document.contains("model") || document.contains("model_type") || document.contains("step_ms"))
    refuse("{} is about a whole model; give it to `tpusim model`", name);

  Job job{.name = name, .folder = folder};
  within(name, [&] {
    if (document.contains("format")) check_format(document["format"], "format");
    if (!document.contains("chip")) job.chip = shipped_chip(default_chip);
    // A slice sets the chip, so it goes first. Whole keys follow, so that they cannot undo a dotted one.
    if (document.contains("slice")) assign(job, "slice", document["slice"], folder);
    for (const bool dotted : {false, true}) {
      for (const auto& [key, value] : document.items()) {
        if (key != "slice" && dotted == (key.find('.') != std::string::npos)) assign(job, key, value, folder);
      }
    }
    if (job.kernel.empty()) refuse("it names no \"kernel\"; `tpusim kernels` lists the library's");
  });
  return job;
}

void set_key(Job& job, std::string_view key, const Json& value) { assign(job, key, value, job.folder); }

void apply_assignments(Job& job, const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::pair<std::string, Json> parsed = parse_assignment(assignment);
    within("--set " + parsed.first, [&] { assign(job, parsed.first, parsed.second, "."); });
  }
}

int64_t vmem_limit_bytes(const Job& job) {
  const Chip::Vmem& vmem = job.chip.figures.vmem;
  const double limit = job.vmem_limit_mib.value_or(vmem.scoped_limit_mib);
  if (limit > vmem.capacity_mib && std::isfinite(limit)) {
    refuse(R"({}: vmem_limit_mib is {}, but {} has {} MiB of VMEM; give at most that, or "max")", job.name, limit,
           job.chip.figures.name, vmem.capacity_mib);
  }
  return static_cast<int64_t>(std::min(limit, vmem.capacity_mib) * (1 << 20));
}

Json to_json(const Job& job) {
  Json document{{"format", 1},
                {"chip", to_json(job.chip)},
                {"kernel", job.kernel},
                {"shape", to_json(job.shape)},
                {"params", to_json(job.params)},
                {"tiling", to_json(job.tiling)},
                {"inputs", sources_json(job.inputs)},
                {"seed", job.seed}};
  if (const std::optional<double>& limit = job.vmem_limit_mib) {
    document["vmem_limit_mib"] = std::isfinite(*limit) ? to_json(as_setting(*limit, "")) : Json("max");
  }
  add_keys(document, job.chips);
  if (!job.expected.empty()) document["expected"] = sources_json(job.expected);
  if (!job.reference.empty()) document["reference"] = job.reference;
  if (job.tolerance) document["tolerance"] = *job.tolerance;
  if (job.sweep) document["sweep"] = *job.sweep;
  if (job.tune) document["tune"] = true;
  return document;
}

}  // namespace tpusim::driver
