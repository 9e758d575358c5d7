#include <algorithm>
#include <initializer_list>

#include "isa/listing.hpp"
#include "isa/validate/rules.hpp"
#include "support/error.hpp"

namespace tpusim {
namespace {

// What one operand of an instruction allows of its view.
struct Use {
  std::initializer_list<Space> spaces;
  std::string_view place;
  bool may_repack = false;
  bool may_count = false;
  bool may_overhang = false;
  bool is_bounded = true;
};

class ViewCheck {
 public:
  ViewCheck(const Program& program, const Stage& stage, const Instruction& instruction)
      : program_(program), stage_(stage), instruction_(instruction) {}

  void run() const {
    switch (instruction_.opcode) {
      case Opcode::s_load: return scalar_access(view(1));
      case Opcode::s_store: return scalar_access(view(0));
      case Opcode::load: return tile_access(view(1));
      case Opcode::store:
      case Opcode::store_masked: return store();
      case Opcode::dma:
      case Opcode::dma_block: return dma();
      case Opcode::dma_remote: return remote_dma();
      case Opcode::wait: return wait();
      case Opcode::signal:
      case Opcode::take: return semaphore(view(0));
      case Opcode::s_semaphore: return semaphore(view(1));
      default: return;
    }
  }

 private:
  [[nodiscard]] const View& view(size_t position) const { return std::get<View>(instruction_.operands[position]); }
  [[nodiscard]] std::string text(const View& view) const { return to_text(program_, stage_, view); }
  [[nodiscard]] std::string_view mnemonic() const { return info(instruction_.opcode).mnemonic; }

  [[nodiscard]] bool may_read_outside(const View& source) const {
    return program_.lenient && source.space == Space::smem && has_result(instruction_.opcode);
  }

  void scalar_access(const View& element) const {
    check(element, {.spaces = {Space::smem}, .place = "SMEM", .is_bounded = !may_read_outside(element)});
    const Type type = element.type();
    if (is_float(type.dtype) || type.rank() != 0) {
      refuse("{} moves one integer, but {} is {}; index every axis, or use a tile", mnemonic(), text(element),
             to_string(type));
    }
  }

  void tile_access(const View& part) const {
    check(part, {.spaces = {Space::vmem, Space::smem},
                 .place = "VMEM or SMEM; copy it there with dma",
                 .may_repack = true,
                 .is_bounded = !may_read_outside(part)});
  }

  void store() const {
    tile_access(view(0));
    const Type type = view(0).type();
    check_broadcasts_to(stage_, instruction_.operands[1], type);
    if (instruction_.opcode == Opcode::store_masked) {
      check_broadcasts_to(stage_, instruction_.operands[2], {DType::boolean, type.shape});
    }
  }

  void dma() const {
    for (const View* end : {&view(0), &view(1)}) {
      check(*end, {.spaces = {Space::hbm, Space::vmem, Space::smem},
                   .place = "HBM, VMEM or SMEM",
                   .may_repack = true,
                   .may_count = true,
                   .may_overhang = instruction_.opcode == Opcode::dma_block && end->space == Space::hbm});
    }
    const Type from = view(0).type();
    const Type to = view(1).type();
    if (from.dtype != to.dtype || element_count(from.shape) != element_count(to.shape)) {
      refuse("a DMA cannot copy {} to {}; both ends need the same type and number of elements", to_string(from),
             to_string(to));
    }
    if (instruction_.opcode == Opcode::dma_block && (view(0).space == Space::hbm) == (view(1).space == Space::hbm)) {
      refuse("exactly one end of dma.block must be in HBM; use dma");
    }
    semaphore(view(2));
  }

  void remote_dma() const {
    dma();
    semaphore(view(3));
    if (view(1).space == Space::hbm && program_.tensors[view(1).index].role == Role::input)
      refuse("{} is an input, which no other chip may write; make it inout", program_.name_of(stage_, view(1)));
  }

  void wait() const {
    check(view(0), {.spaces = {Space::hbm, Space::vmem, Space::smem},
                    .place = "HBM, VMEM or SMEM",
                    .may_repack = true,
                    .may_count = true,
                    .is_bounded = false});
    semaphore(view(1));
  }

  void semaphore(const View& counter) const {
    check(counter, {.spaces = {Space::semaphore}, .place = "a semaphore"});
    if (element_count(counter.type().shape) != 1) refuse("{} is several semaphores; index one of them", text(counter));
  }

  void check(const View& part, const Use& use) const {
    if (std::ranges::find(use.spaces, part.space) == use.spaces.end()) {
      refuse("{} cannot take {} here: it needs {}", mnemonic(), program_.name_of(stage_, part), use.place);
    }
    check_whole(part, use);
    if (part.ranges.size() != part.whole.shape.size()) {
      refuse("{} has {} axes, not {}", to_string(part.whole), part.whole.rank(), part.ranges.size());
    }
    for (const Range& range : part.ranges) check_form(range, use);
    check_shape(part.type().shape);
    for (size_t axis = 0; use.is_bounded && axis < part.ranges.size(); ++axis) {
      const Range& range = part.ranges[axis];
      const int64_t first = range.base ? 0 : range.offset;
      const int64_t last = range.count || use.may_overhang ? first : first + (range.size - 1) * range.step;
      if (first < 0 || last >= part.whole.shape[axis]) {
        refuse("{} is out of bounds: axis {} of {} has {} elements", text(part), axis, to_string(part.whole),
               part.whole.shape[axis]);
      }
    }
  }

  void check_whole(const View& part, const Use& use) const {
    const Type own = part.space == Space::hbm ? program_.tensors[part.index].shard() : stage_.buffers[part.index].type;
    check_shape(part.whole.shape);
    const auto cannot = [&](std::string_view reason) {
      refuse("{} is {} and cannot be seen as {}: {}", program_.name_of(stage_, part), to_string(own),
             to_string(part.whole), reason);
    };
    const auto bits_of = [](const Type& type) { return element_count(type.shape) * bit_size(type.dtype); };
    if (bits_of(part.whole) != bits_of(own)) cannot("the sizes in bytes differ");
    const int seen = bit_size(part.whole.dtype);
    const int stored = bit_size(own.dtype);
    if (part.packed_columns < 0 || (seen == stored && part.packed_columns != 0)) cannot("it has no such rows to pack");
    if (seen == stored) return;
    if (!use.may_repack) cannot("only tiles and DMAs may see another width");
    if (part.space == Space::smem && std::min(seen, stored) < 8) cannot("SMEM has no rows to pack");
    if (part.whole.rank() == 0 || own.rank() == 0) cannot("packing rows needs an axis of columns");
    const int64_t wide_elements = std::min(element_count(own.shape), element_count(part.whole.shape));
    if (wide_elements % part.packed_row_length() != 0) cannot("its rows do not make whole words");
  }

  static void check_form(const Range& range, const Use& use) {
    const auto is_size = [](int64_t size) { return size >= 1 && size <= max_dimension; };
    if (!is_size(range.size) || !is_size(range.step) || (range.size - 1) * range.step > max_dimension) {
      refuse("a range's size, its step and their product must be from 1 to {}", max_dimension);
    }
    if (range.offset < INT32_MIN || range.offset > INT32_MAX) refuse("{} does not fit in 32 bits", range.offset);
    if (range.squeezed && (range.size != 1 || range.step != 1 || range.count))
      refuse("a single index has no size or step");
    if (range.count && !use.may_count) refuse("only dma and wait take a size from a register");
  }

  const Program& program_;
  const Stage& stage_;
  const Instruction& instruction_;
};

}  // namespace

void check_views(const Program& program, const Stage& stage, const Instruction& instruction) {
  ViewCheck(program, stage, instruction).run();
}

}  // namespace tpusim
