#include "sim/checker/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "isa/number_format.hpp"
#include "isa/text.hpp"

namespace tpusim::sim {
namespace {

Shape unravel(int64_t flat, const Shape& shape) {
  Shape index = shape;
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) index[axis] = flat % shape[axis];
  return index;
}

bool contains(const Place& place, int64_t element) {
  const Shape index = unravel(element, place.view->whole.shape);
  for (int axis = 0; axis < place.box.rank; ++axis) {
    const int64_t step = place.view->ranges[axis].step;
    const int64_t within = index[axis] - place.box.start[axis];
    if (within < 0 || within % step != 0 || within / step >= place.box.size[axis]) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> OutputChecker::note_write(const Stage& stage, int core, const Place& place, bool is_block,
                                                     Cycles now) {
  const Write write{place, &stage, core, now};
  const auto [entry, is_new] = writes_[place.view->index].try_emplace(place.first_element(), write);
  if (is_new) return std::nullopt;
  const Write earlier = std::exchange(entry->second, write);
  if (earlier.place.elements() > place.elements()) entry->second.place = earlier.place;
  if (earlier.stage != &stage) return std::nullopt;
  if (earlier.core != core) {
    return fmt::format("race: both cores write {}; an axis marked parallel must give each step its own block",
                       describe(program_, stage, place));
  }
  if (!is_block) return std::nullopt;
  return fmt::format(
      "the block {} is revisited after its write-back at cycle {}, which this overwrites; the steps that "
      "share an output block must follow each other",
      describe(program_, stage, place), earlier.when);
}

std::optional<std::string> OutputChecker::find_uninitialised(const Stage& stage, const Place& place,
                                                             const std::byte* data) const {
  const HbmTensor& tensor = program_.tensors[place.view->index];
  const int64_t found = tensor.is_output() ? find_poison(place.view->whole.dtype, data, place.elements()) : -1;
  if (found < 0) return std::nullopt;
  Shape index = unravel(found, Shape(place.box.size.begin(), place.box.size.begin() + place.box.rank));
  for (int axis = 0; axis < place.box.rank; ++axis)
    index[axis] = place.box.start[axis] + index[axis] * place.view->ranges[axis].step;
  return fmt::format(
      "uninitialised data reaches the output at {}[{}]; write all of the block {}, clear scratch before "
      "using it, and mask the padding of blocks that overhang",
      tensor.name, join(index), describe(program_, stage, place));
}

// The first element that no write covers is the very first, or lies just past the edge of a write.
int64_t OutputChecker::first_gap(const Writes& writes) {
  std::set<int64_t> candidates{0};
  for (const auto& [first, write] : writes) {
    for (int axis = 0; axis < write.place.box.rank; ++axis) {
      Place beyond = write.place;
      beyond.box.start[axis] += write.place.view->ranges[axis].step > 1 ? 1 : beyond.box.size[axis];
      if (beyond.box.start[axis] < beyond.view->whole.shape[axis]) candidates.insert(beyond.first_element());
    }
  }
  for (const int64_t element : candidates) {
    const auto covers = [&](const auto& entry) { return contains(entry.second.place, element); };
    if (!writes.contains(element) && std::ranges::none_of(writes, covers)) return element;
  }
  return 0;
}

std::optional<std::string> OutputChecker::find_unwritten() const {
  for (size_t i = 0; i < writes_.size(); ++i) {
    const HbmTensor& tensor = program_.tensors[i];
    int64_t missing = element_count(tensor.type.shape);
    for (const auto& [first, write] : writes_[i]) missing -= write.place.elements();
    if (tensor.role != Role::output || missing <= 0) continue;
    std::string where;
    if (!writes_[i].empty()) {
      const Write& write = writes_[i].begin()->second;
      const auto writer = std::ranges::find_if(write.stage->code, [&](const Instruction& instruction) {
        return instruction.operands.size() > 1 && std::get_if<View>(&instruction.operands[1]) == write.place.view;
      });
      where = program_.describe(writer->source);
    }
    return fmt::format(
        "{}{}{} of the {} elements of the output {} are never written, from {}[{}] on; check its index map and the "
        "grid",
        where, where.empty() ? "" : ": ", missing, element_count(tensor.type.shape), tensor.name, tensor.name,
        join(unravel(first_gap(writes_[i]), tensor.type.shape)));
  }
  return std::nullopt;
}

}  // namespace tpusim::sim
