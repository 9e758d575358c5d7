// The safetensors format: the size of a JSON header, that header, and each array's elements.
#include <map>
#include <nlohmann/json.hpp>

#include "driver/tensors/formats/stored_array.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace tpusim::driver::formats {
namespace {

Element element_named(const std::string& code) {
  static const std::map<std::string_view, Element> codes{{"BOOL", Element::boolean},     {"I8", Element::i8},
                                                         {"I16", Element::i16},          {"I32", Element::i32},
                                                         {"I64", Element::i64},          {"U8", Element::u8},
                                                         {"U16", Element::u16},          {"U32", Element::u32},
                                                         {"U64", Element::u64},          {"F16", Element::f16},
                                                         {"F32", Element::f32},          {"F64", Element::f64},
                                                         {"F8_E4M3", Element::fp8_e4m3}, {"F8_E5M2", Element::fp8_e5m2},
                                                         {"BF16", Element::bf16},        {"F8_E8M0", Element::fp8_e8m0},
                                                         {"F4", Element::fp4_pairs}};
  const auto known = codes.find(code);
  if (known == codes.end()) refuse("its element type '{}' is not supported; save it as float32 or int32", code);
  return known->second;
}

std::vector<int64_t> integers_of(const Json& entry, const std::string& key) {
  const Json list = entry.value(key, Json());
  if (!list.is_array()) refuse_truncated();
  std::vector<int64_t> integers;
  for (const Json& value : list) integers.push_back(as_integer(value, "its " + key));
  return integers;
}

}  // namespace

StoredArray open_safetensors(const std::filesystem::path& file, const ArrayPicker& pick) {
  const int64_t file_size = size_of_file(file);
  const std::unique_ptr<ByteStream> stream = file_range(file, 0, file_size);
  const Json header = parse_json(stream->read(little_endian(stream->read(8), 0, 8)), "its header");
  std::vector<std::string> names;
  for (const auto& [name, entry] : as_object(header, "its header").items()) {
    if (name != "__metadata__") names.push_back(name);
  }

  const Json& entry = as_object(header[names[pick(names)]], "its header's entry");
  const std::vector<int64_t> range = integers_of(entry, "data_offsets");
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0] || range[1] > stream->remaining()) refuse_truncated();
  StoredArray array{.element = element_named(as_text(entry.value("dtype", Json()), "its dtype")),
                    .shape = integers_of(entry, "shape")};
  array.data = file_range(file, file_size - stream->remaining() + range[0], range[1] - range[0]);
  return array;
}

}  // namespace tpusim::driver::formats
