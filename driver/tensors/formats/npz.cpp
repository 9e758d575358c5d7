// NumPy's .npz format: a ZIP archive of .npy files.
#include <zip.h>

#include <memory>
#include <utility>

#include "driver/tensors/formats/stored_array.hpp"
#include "support/error.hpp"

namespace tpusim::driver::formats {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void refuse_archive(int code) {
  if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP || code == ZIP_ER_COMPNOTSUPP) {
    refuse("it is encrypted, or compressed in an unusual way; save it with numpy.savez");
  }
  refuse_truncated();
}

// One file of an archive, unpacked as it is read.
class MemberStream final : public ByteStream {
 public:
  MemberStream(Archive archive, const zip_stat_t& member)
      : ByteStream(static_cast<int64_t>(member.size)),
        archive_(std::move(archive)),
        member_(zip_fopen_index(archive_.get(), member.index, 0), zip_fclose) {
    if (!member_) refuse_archive(zip_error_code_zip(zip_get_error(archive_.get())));
  }

 private:
  void fill(std::span<char> out) override {
    if (zip_fread(member_.get(), out.data(), out.size()) != std::ssize(out)) refuse_truncated();
    // libzip tests the checksum only when a read meets the end.
    if (char beyond = 0; remaining() == 0 && zip_fread(member_.get(), &beyond, 1) != 0) refuse_truncated();
  }

  Archive archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_;
};

std::vector<std::string> array_names(zip_t* archive) {
  std::vector<std::string> names;
  while (const char* name = zip_get_name(archive, names.size(), 0)) {
    const std::string_view file = name;
    if (file.ends_with(".pkl")) {
      refuse("it is a pickled PyTorch file, which is never loaded; save it with safetensors or numpy.save");
    }
    names.emplace_back(file.substr(0, file.rfind('.')));
  }
  return names;
}

}  // namespace

StoredArray open_npz(const std::filesystem::path& file, const ArrayPicker& pick) {
  int code = ZIP_ER_OK;
  Archive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!archive) refuse_archive(code);

  zip_stat_t member;
  if (zip_stat_index(archive.get(), pick(array_names(archive.get())), 0, &member) != 0) refuse_truncated();
  // A damaged size must not be taken at its word, as that much memory would be allocated.
  constexpr uint64_t best_deflate_ratio = 1032;
  if (std::cmp_greater(member.size / best_deflate_ratio, size_of_file(file))) refuse_truncated();
  return open_npy(std::make_unique<MemberStream>(std::move(archive), member));
}

}  // namespace tpusim::driver::formats
