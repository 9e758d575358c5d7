// Memory is laid out in tiles of 128 lanes by a few rows, and most of the rules say that an access must respect them.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "compiler/checks/checks.hpp"
#include "compiler/checks/factors.hpp"

namespace tpusim::compiler {
namespace {

constexpr int first_with_bf16_products = 4;
constexpr int first_with_tall_bf16_tiles = 6;

bool takes_whole(const View& view, int from_end) {
  if (view.whole.rank() < from_end) return false;
  const Range& range = view.ranges.end()[-from_end];
  return range.size == view.whole.shape.end()[-from_end] && !range.count;
}

class MosaicRules {
 public:
  MosaicRules(const Program& program, const Stage& stage, const Chip& chip, FoldedWarnings& warnings)
      : program_(program),
        stage_(stage),
        chip_(chip),
        warnings_(warnings),
        factors_(find_factors(stage)),
        is_block_(stage.buffers.size()) {
    for (const Instruction& instruction : stage.code) {
      if (instruction.opcode != Opcode::dma_block) continue;
      for (const Operand& operand : instruction.operands) {
        const View& view = std::get<View>(operand);
        if (view.space != Space::hbm) is_block_[view.index] = true;
      }
    }
  }

  void check(const Instruction& instruction) {
    source_ = instruction.source;
    const std::vector<Operand>& operands = instruction.operands;
    const OpcodeInfo& row = info(instruction.opcode);
    if (row.unit == Unit::vmem) check_access(std::get<View>(operands[has_result(row.opcode) ? 1 : 0]));
    if (row.opcode == Opcode::dma || row.opcode == Opcode::dma_remote) {
      check_dma_end(std::get<View>(operands[0]), std::get<View>(operands[1]));
      check_dma_end(std::get<View>(operands[1]), std::get<View>(operands[0]));
    }
    if (row.opcode == Opcode::reshape) check_reshape(stage_.type_of(operands[1]), stage_.type_of(operands[0]));
    if (row.cost == Cost::product) check_product(stage_.type_of(operands[1]), stage_.type_of(operands[2]));
  }

 private:
  void check_access(const View& view) {
    if (view.space != Space::vmem || rank_of(view) == 0) return;
    const Range& columns = view.ranges.back();
    if (std::ranges::any_of(view.ranges, [](const Range& range) { return range.step > 1; })) {
      check_strided(view);
      return;
    }
    if (view.whole.shape.back() > 1 && !is_multiple(columns.base, lanes)) {
      warn(WarningKind::unaligned_lanes, view,
           "the run-time index on the last axis of {} is not provably a multiple of {}; {}, or load aligned columns "
           "and roll them",
           name_of(view), lanes, promise(lanes));
    }
    if (rank_of(view) < 2) return;
    const Range& rows = view.ranges.end()[-2];
    const bool takes_any_row = !is_packed(view) && (view.whole.shape.back() <= lanes || rows.size == 1);
    if (takes_any_row || view.whole.shape.end()[-2] == 1 || is_multiple(rows.base, tile_rows(view))) return;
    warn(WarningKind::unaligned_rows, view,
         "the run-time row index into {} ({}) is not provably a multiple of {}; {}, or index a leading axis instead",
         name_of(view), name(view.whole.dtype), tile_rows(view), promise(tile_rows(view)));
  }

  void check_strided(const View& view) {
    const Range& columns = view.ranges.back();
    const auto refuse_it = [&](std::string_view need, std::string_view cure) {
      warn(WarningKind::strided_access, view, "a strided load or store needs {}, unlike this one of {}; {}", need,
           name_of(view), cure);
    };
    if (is_packed(view)) {
      refuse_it("elements of 32 bits", "bitcast the reference to 32 bits, and unpack the rows that it loads");
    } else if (rank_of(view) < 2 || columns.step > 1) {
      refuse_it("its stride on another axis than the last", "transpose the data, so that the stride is across rows");
    } else if (view.whole.shape.back() > lanes || columns.offset != 0 || columns.base) {
      refuse_it("a reference of at most 128 columns, read from the first", "reshape the reference to rows of 128");
    }
  }

  void check_dma_end(const View& view, const View& other_end) {
    if (view.space == Space::smem || rank_of(view) == 0) return;
    check_dma_axis(view, other_end, 1, lanes);
    if (rank_of(view) >= 2 && is_packed(view)) check_dma_axis(view, other_end, 2, std::min(tile_rows(view), sublanes));
  }

  // `from_end` is 1 for the last axis.
  void check_dma_axis(const View& view, const View& other_end, int from_end, int64_t tile) {
    if (takes_whole(view, from_end)) return;
    const Range& range = view.ranges.end()[-from_end];
    const bool start_fits = range.offset % tile == 0 && is_multiple(range.base, tile);
    // A whole axis of HBM may go to the start of a longer one, as production kernels do with a short last block.
    const bool size_fits =
        (range.count ? is_multiple(range.count, tile) : range.size % tile == 0) ||
        (view.space == Space::vmem && other_end.space == Space::hbm && takes_whole(other_end, from_end));
    if (start_fits && size_fits) return;
    const bool is_run_time = start_fits ? range.count.has_value() : range.base.has_value();
    const std::string figure =
        is_run_time ? "not provably" : fmt::format("{}, not", start_fits ? range.size : range.offset);
    warn(WarningKind::unaligned_dma, view,
         "this DMA slices the {} of {}, and its {} is {} a multiple of {}; {}, or copy the whole axis",
         from_end == 1 ? "last axis" : fmt::format("{} rows", name(view.whole.dtype)), name_of(view),
         start_fits ? "size" : "start", figure, tile, is_run_time ? promise(tile) : "align it and pad the array");
  }

  void check_reshape(const Type& from, const Type& to) {
    if (from.dtype != DType::boolean || from.rank() != 1 || from.shape[0] == 1 || to.rank() < 2 || to.shape.back() != 1)
      return;
    add(WarningKind::mask_reshape, "",
        "a mask with one axis cannot become a column; reshape the values before comparing them");
  }

  void check_product(const Type& left, const Type& right) {
    if (chip_.generation >= first_with_bf16_products || (left.dtype != DType::bf16 && right.dtype != DType::bf16))
      return;
    add(WarningKind::product_type, "",
        fmt::format("a product of bf16 needs v{} or later; convert its operands to f32", first_with_bf16_products));
  }

  // The axis that picks a copy of a double buffer is added by the pipeline pass, and Mosaic would not see it.
  [[nodiscard]] int rank_of(const View& view) const {
    return view.whole.rank() - (view.space != Space::hbm && stage_.buffers[view.index].copies > 1 ? 1 : 0);
  }
  [[nodiscard]] static bool is_packed(const View& view) { return packing(view.whole.dtype) > 1; }
  [[nodiscard]] bool is_multiple(std::optional<ScalarRegister> scalar, int64_t of) const {
    return !scalar || factors_[scalar->id] % of == 0;
  }

  [[nodiscard]] int64_t tile_rows(const View& view) const {
    const bool in_hbm = view.space == Space::hbm;
    const DType stored = (in_hbm ? program_.tensors[view.index].type : stage_.buffers[view.index].type).dtype;
    const int64_t rows_in_each = std::max(bit_size(view.whole.dtype) / bit_size(stored), 1);
    const int64_t rows = view.whole.shape.end()[-2] * rows_in_each;
    const bool is_tall = !in_hbm && !is_block_[view.index] && stored == DType::bf16 &&
                         chip_.generation >= first_with_tall_bf16_tiles && rows % (2 * sublanes) == 0;
    const auto fitting = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows)));
    return (is_tall ? 2 * sublanes : std::max<int64_t>(std::min(fitting, sublanes), packing(stored))) / rows_in_each;
  }

  [[nodiscard]] const std::string& name_of(const View& view) const { return program_.name_of(stage_, view); }
  [[nodiscard]] std::string promise(int64_t multiple) const {
    return fmt::format("if it is one, say so with {}multiple_of(x, {})", program_.is_imported ? "pl." : "", multiple);
  }

  template <typename... Args>
  void warn(WarningKind kind, const View& view, fmt::format_string<Args...> rule, Args&&... args) {
    add(kind, name_of(view), fmt::format(rule, std::forward<Args>(args)...));
  }
  void add(WarningKind kind, const std::string& subject, const std::string& rule) {
    warnings_.add({kind, "the TPU's compiler may refuse this: " + rule, program_.file_line(source_), "", subject});
  }

  const Program& program_;
  const Stage& stage_;
  const Chip& chip_;
  FoldedWarnings& warnings_;
  std::vector<int64_t> factors_;  // by scalar register
  std::vector<bool> is_block_;    // by buffer
  SourceLine source_;
};

}  // namespace

void check_mosaic_rules(const Program& program, const Stage& stage, const Chip& chip, FoldedWarnings& warnings) {
  MosaicRules rules(program, stage, chip, warnings);
  for (const Instruction& instruction : stage.code) rules.check(instruction);
}

}  // namespace tpusim::compiler
