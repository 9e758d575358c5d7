#include "isa/program.hpp"

#include <fmt/core.h>

namespace tpusim {

Type View::type() const {
  Type result{whole.dtype, {}};
  for (const Range& range : ranges) {
    if (!range.squeezed) result.shape.push_back(range.size);
  }
  return result;
}

View whole_view(Space space, int index, const Type& type) {
  View view{space, index, type, {}};
  for (const int64_t size : type.shape) view.ranges.push_back({.size = size});
  return view;
}

Type HbmTensor::shard() const {
  Type part = type;
  for (const Split& split : splits) part.shape[split.axis] /= split.parts;
  return part;
}

const std::string& Program::name_of(const Stage& stage, const View& view) const {
  return view.space == Space::hbm ? tensors[view.index].name : stage.buffers[view.index].name;
}

std::string Program::describe(SourceLine source) const {
  return source.line == 0 ? "" : fmt::format("{}:{}", files[source.file], source.line);
}

FileLine Program::file_line(SourceLine source) const {
  return source.line == 0 ? FileLine() : FileLine{files[source.file], source.line};
}

}  // namespace tpusim
