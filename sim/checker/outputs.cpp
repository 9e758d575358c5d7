#include "sim/checker/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "isa/values/number_format.hpp"
#include "isa/values/position.hpp"
#include "sim/state/stray.hpp"
#include "support/text.hpp"

namespace tpusim::sim {
namespace {

// An integer has no room for a mark, but a kernel hardly computes the pattern of fresh memory four times in a row.
int64_t find_fresh_integers(const std::byte* data, int64_t count) {
  constexpr int64_t width = byte_size(DType::i32);
  std::array<std::byte, 4 * width> fresh{};
  fill_with_poison(DType::i32, fresh.data(), 4);
  const std::byte* const end = data + count * width;
  const std::byte* const found = std::search(data, end, fresh.begin(), fresh.end());
  return found == end ? -1 : cdiv(found - data, width);
}

// `element` counts within the place.
std::string index_in_tensor(const Place& place, int64_t element) {
  Shape index = unravel(element, Shape(place.box.size.begin(), place.box.size.begin() + place.box.rank));
  for (int axis = 0; axis < place.box.rank; ++axis) {
    index[axis] = place.box.start[axis] + index[axis] * place.view->ranges[axis].step;
  }
  return join(index);
}

}  // namespace

std::optional<std::string> OutputChecker::note_write(const Place& place, const Writer& writer) {
  const std::optional<Writer> earlier = logs_[place.view->index].add(place, writer);
  if (!earlier) return std::nullopt;
  const std::string part = describe(program_, *writer.stage, place);
  if (earlier->core != writer.core) {
    return fmt::format(
        "race: this writes {}, and core {} writes there too, at cycle {}; an axis marked parallel must give each of "
        "its steps its own part of the output",
        part, within_chip(earlier->core), earlier->when);
  }
  return fmt::format(
      "the block {} is revisited after its write-back at cycle {}, which this overwrites; the steps that share an "
      "output block must follow each other",
      part, earlier->when);
}

std::optional<std::string> OutputChecker::find_uninitialised(const Stage& stage, const Place& place,
                                                             const std::byte* data) const {
  const DType dtype = place.view->whole.dtype;
  const int64_t found = is_integer(dtype) && bit_size(dtype) == word_bits ? find_fresh_integers(data, place.elements())
                                                                          : find_poison(dtype, data, place.elements());
  if (found < 0) return std::nullopt;
  return describe_uninitialised(stage, place, found);
}

std::optional<std::string> OutputChecker::find_stray(const Place& place, const std::byte* data,
                                                     const std::string& load) const {
  const int64_t found = sim::find_stray(place.view->whole.dtype, data, place.elements());
  if (found < 0) return std::nullopt;
  return fmt::format(
      "out of bounds: a value that was loaded from outside its buffer reaches the output at {}[{}]; the first such "
      "load was of {}. Discard it with a select, or keep the index in range",
      program_.tensors[place.view->index].name, index_in_tensor(place, found), load);
}

std::string OutputChecker::describe_uninitialised(const Stage& stage, const Place& place, int64_t element) const {
  const HbmTensor& tensor = program_.tensors[place.view->index];
  const std::string_view in_place =
      ". A block that is stored to is never read in; read the old values through a second block of the tensor";
  return fmt::format(
      "uninitialised data reaches the output at {}[{}]; write all of the block {}, clear scratch before using it, and "
      "mask the padding of blocks that overhang{}",
      tensor.name, index_in_tensor(place, element), describe(program_, stage, place),
      tensor.role == Role::in_out ? in_place : "");
}

std::string OutputChecker::describe_unstored(const Stage& stage, const Place& block) const {
  return fmt::format("the output block {} is never written; store to it in one of the steps that name it",
                     describe(program_, stage, block));
}

FileLine where_written(const Program& program, int tensor) {
  SourceLine source;
  for (const Stage& stage : program.stages) {
    for (const Instruction& instruction : stage.code) {
      if (info(instruction.opcode).cost != Cost::dma_start) continue;
      const View& destination = std::get<View>(instruction.operands[1]);
      if (destination.space == Space::hbm && destination.index == tensor) source = instruction.source;
    }
  }
  return program.file_line(source);
}

std::vector<Warning> OutputChecker::find_unwritten() {
  std::vector<Warning> found;
  for (int i = 0; i < std::ssize(logs_); ++i) {
    const HbmTensor& tensor = program_.tensors[i];
    const Shape shape = tensor.shard().shape;
    const int64_t size = element_count(shape);
    const int64_t missing = size - logs_[i].written_bits() / bit_size(tensor.type.dtype);
    if (tensor.role != Role::output || missing == 0) continue;
    const std::string message = fmt::format(
        "{} of the {} elements of the output {} are never written, from {}[{}] on; check its index map and the grid",
        missing, size, tensor.name, tensor.name,
        join(unravel(logs_[i].first_unwritten_bit() / bit_size(tensor.type.dtype), shape)));
    found.push_back({WarningKind::unwritten_output, message, where_written(program_, i), "", tensor.name});
  }
  return found;
}

}  // namespace tpusim::sim
