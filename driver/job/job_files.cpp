#include "driver/job/job_files.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/analysis/known_values.hpp"
#include "support/embedded.hpp"
#include "support/files.hpp"

namespace tpusim::driver {

std::vector<JobFile> files_of(const CompiledJob& compiled) {
  std::vector<JobFile> files;
  const auto add = [&](const std::string& path, bool header_only) {
    const auto known = std::ranges::find(files, path, &JobFile::path);
    if (known == files.end()) {
      files.push_back({path, header_only});
    } else {
      known->header_only &= header_only;
    }
  };
  const auto add_tensor = [&](const auto& sources, const std::string& name, bool header_only) {
    const auto source = sources.find(name);
    if (source == sources.end()) return;
    if (const auto* path = std::get_if<TensorPath>(&source->second)) add(path->file, header_only);
  };

  const Job& job = compiled.job;
  if (kernel_file_form(job.kernel)) add(job.kernel, false);
  for (const compiler::SourceFile& source : compiled.sources) {
    const bool is_from_library = find_embedded(source.name) == source.text;
    if (kernel_file_form(source.name) && !is_from_library) add(resolve_path(".", source.name), false);
  }
  const std::vector<bool> steers = find_known_values(compiled.program, false).tensors;
  for (size_t i = 0; i < steers.size(); ++i) {
    const HbmTensor& tensor = compiled.program.tensors[i];
    // The kernel's type decides, and not the file's: timing needs a table of lengths even if it was saved as floats.
    add_tensor(job.inputs, tensor.name, is_float(tensor.type.dtype) && !steers[i]);
    add_tensor(job.expected, tensor.name, true);
  }
  return files;
}

Json to_json(const std::vector<JobFile>& files) {
  Json list = Json::array();
  for (const JobFile& file : files) list.push_back({{"path", file.path}, {"header_only", file.header_only}});
  return list;
}

}  // namespace tpusim::driver
