#include "studies/sweep/store.hpp"

#include <fmt/core.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <array>

#include "support/files.hpp"

namespace tpusim::sweep {
namespace {

std::string digest_file(const std::filesystem::path& file) {
  if (!file_exists(file)) return "absent";
  const InputFile stream = open_file(file);
  std::string chained;
  std::array<char, 1 << 16> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), stream.get())) {
    chained = digest(chained + digest({chunk.data(), count}));
  }
  return chained;
}

std::filesystem::path own_executable() {
#ifdef __APPLE__
  return _dyld_get_image_name(0);
#else
  return "/proc/self/exe";
#endif
}

}  // namespace

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

Store::Store(const std::filesystem::path& folder)
    : folder_(folder / "points"), build_(TPUSIM_VERSION + digest_file(own_executable())) {
  make_folder(folder_);
}

std::string Store::key_of(std::string_view phase, const Prepared& point) {
  std::string all = fmt::format("{}{}{}", build_, phase, point.identity);
  for (const driver::JobFile& file : point.files) {
    if (!file_digests_.contains(file.path)) file_digests_[file.path] = digest_file(file.path);
    all += file_digests_[file.path];
  }
  return digest(all);
}

std::optional<std::string> Store::find(const std::string& key) const {
  const std::filesystem::path file = folder_ / (key + ".json");
  return file_exists(file) ? std::optional(read_file(file)) : std::nullopt;
}

void Store::keep(const std::string& key, std::string_view result) const {
  write_file(folder_ / (key + ".json"), result);
}

}  // namespace tpusim::sweep
