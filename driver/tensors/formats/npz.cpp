// NumPy's .npz format: a ZIP archive of .npy files, stored or deflated, with ZIP64 fields past 4 GiB.
#include <zlib.h>

#include <algorithm>
#include <new>

#include "driver/tensors/formats/stored_array.hpp"
#include "support/error.hpp"

namespace tpusim::driver::formats {
namespace {

namespace fs = std::filesystem;

constexpr int64_t stored_method = 0;
constexpr int64_t deflated = 8;
constexpr int64_t see_zip64 = 0xFFFFFFFF;

struct Member {
  std::string name;
  int64_t method = stored_method;
  bool is_encrypted = false;
  int64_t checksum = 0;
  int64_t size = 0;
  int64_t packed_size = 0;
  int64_t header_offset = 0;
};

// Unpacks a member, and tests its checksum once all of it has been read.
class MemberStream final : public ByteStream {
 public:
  MemberStream(Member member, std::unique_ptr<ByteStream> packed)
      : ByteStream(member.size), member_(std::move(member)), packed_(std::move(packed)) {
    if (inflateInit2(&inflater_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  MemberStream(const MemberStream&) = delete;
  MemberStream& operator=(const MemberStream&) = delete;
  ~MemberStream() override { inflateEnd(&inflater_); }

 private:
  void fill(std::span<char> out) override {
    if (member_.method == stored_method) {
      packed_->read(out);
    } else {
      inflate_into(out);
    }
    checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(out.data()), out.size());
    if (remaining() == 0 && static_cast<int64_t>(checksum_) != member_.checksum) refuse_truncated();
  }

  void inflate_into(std::span<char> out) {
    constexpr int64_t chunk_bytes = 1 << 16;
    inflater_.next_out = reinterpret_cast<Bytef*>(out.data());
    inflater_.avail_out = out.size();
    while (inflater_.avail_out > 0) {
      if (inflater_.avail_in == 0) {
        input_ = packed_->read(std::min(chunk_bytes, packed_->remaining()));
        inflater_.next_in = reinterpret_cast<Bytef*>(input_.data());
        inflater_.avail_in = input_.size();
      }
      const int status = inflate(&inflater_, Z_NO_FLUSH);
      if (status != Z_OK && (status != Z_STREAM_END || inflater_.avail_out > 0)) refuse_truncated();
    }
  }

  Member member_;
  std::unique_ptr<ByteStream> packed_;
  z_stream inflater_{};
  std::string input_;
  uLong checksum_ = 0;
};

std::string read_range(const fs::path& file, int64_t offset, int64_t size) {
  return file_range(file, offset, size)->read(size);
}

std::string read_directory(const fs::path& file) {
  constexpr int64_t longest_tail = 0x10000 + 128;  // the closing records and a comment
  constexpr size_t locator_bytes = 20;
  constexpr size_t end_record_bytes = 22;
  const int64_t file_size = size_of_file(file);
  const int64_t tail_size = std::min(file_size, longest_tail);
  const std::string tail = read_range(file, file_size - tail_size, tail_size);
  const size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos || tail.size() - end < end_record_bytes) refuse_truncated();
  if (end >= locator_bytes && tail.compare(end - locator_bytes, 4, "PK\6\7") == 0) {
    const std::string record = read_range(file, little_endian(tail, end - locator_bytes + 8, 8), 56);
    return read_range(file, little_endian(record, 48, 8), little_endian(record, 40, 8));
  }
  return read_range(file, little_endian(tail, end + 16, 4), little_endian(tail, end + 12, 4));
}

void read_zip64_fields(std::string_view extra, Member& member) {
  for (size_t at = 0; at + 4 <= extra.size(); at += 4 + little_endian(extra, at + 2, 2)) {
    if (little_endian(extra, at, 2) != 1) continue;
    size_t next = at + 4;
    for (int64_t* field : {&member.size, &member.packed_size, &member.header_offset}) {
      if (*field != see_zip64) continue;
      *field = little_endian(extra, next, 8);
      next += 8;
    }
  }
}

std::vector<Member> read_members(std::string_view directory) {
  constexpr size_t fixed_bytes = 46;
  std::vector<Member> members;
  while (!directory.empty()) {
    const size_t name_size = little_endian(directory, 28, 2);
    const size_t extra_size = little_endian(directory, 30, 2);
    const size_t entry_size = fixed_bytes + name_size + extra_size + little_endian(directory, 32, 2);
    if (!directory.starts_with("PK\1\2") || entry_size > directory.size()) refuse_truncated();
    Member member{.name = std::string(directory.substr(fixed_bytes, name_size)),
                  .method = little_endian(directory, 10, 2),
                  .is_encrypted = (little_endian(directory, 8, 2) & 1) != 0,
                  .checksum = little_endian(directory, 16, 4),
                  .size = little_endian(directory, 24, 4),
                  .packed_size = little_endian(directory, 20, 4),
                  .header_offset = little_endian(directory, 42, 4)};
    read_zip64_fields(directory.substr(fixed_bytes + name_size, extra_size), member);
    if (member.name.ends_with(".pkl")) {
      refuse("it is a pickled PyTorch file, which is never loaded; save it with safetensors or numpy.save");
    }
    members.push_back(std::move(member));
    directory.remove_prefix(entry_size);
  }
  return members;
}

}  // namespace

StoredArray open_npz(const fs::path& file, const ArrayPicker& pick) {
  constexpr int64_t fixed_bytes = 30;
  constexpr int64_t best_compression = 1032;
  const std::vector<Member> members = read_members(read_directory(file));
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.name.substr(0, member.name.rfind('.')));

  const Member& member = members[pick(names)];
  if (member.is_encrypted || (member.method != stored_method && member.method != deflated)) {
    refuse("it is encrypted, or compressed in an unusual way; save it with numpy.savez");
  }
  if (member.size / best_compression > member.packed_size) refuse_truncated();
  const std::string header = read_range(file, member.header_offset, fixed_bytes + std::ssize(member.name));
  if (!header.ends_with(member.name)) refuse_truncated();
  const int64_t start = member.header_offset + std::ssize(header) + little_endian(header, 28, 2);
  return open_npy(std::make_unique<MemberStream>(member, file_range(file, start, member.packed_size)));
}

}  // namespace tpusim::driver::formats
