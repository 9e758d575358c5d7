// A compiled kernel: its HBM tensors, and the buffers and code of each stage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isa/mesh.hpp"
#include "isa/opcode.hpp"
#include "isa/type.hpp"
#include "isa/values/fill.hpp"
#include "isa/warning.hpp"

namespace tpusim {

enum class Space : uint8_t { hbm, vmem, smem, semaphore };

struct ScalarRegister {
  int id = 0;
  auto operator<=>(const ScalarRegister&) const = default;
};

struct TileRegister {
  int id = 0;
  auto operator<=>(const TileRegister&) const = default;
};

// An index into Stage::labels.
struct Label {
  int id = 0;
  auto operator<=>(const Label&) const = default;
};

// What a view takes of one axis: `size` elements, `step` apart, from `base + offset`.
struct Range {
  std::optional<ScalarRegister> base;
  int64_t offset = 0;
  int64_t size = 1;
  int64_t step = 1;
  bool squeezed = false;                // a single index, which leaves no axis in the view's shape
  std::optional<ScalarRegister> count;  // for DMAs only: the size at run time, at most `size`

  bool operator==(const Range&) const = default;
};

// A part of a tensor or buffer.
struct View {
  Space space = Space::vmem;
  int index = 0;  // into Program::tensors for HBM, else into Stage::buffers
  // The whole buffer as this view sees it: its own type, or the same bytes reshaped. Its element type may have another
  // width: neighbouring rows of the narrower type then share an element of the wider, as in `bitcast`.
  Type whole;
  std::vector<Range> ranges;  // one for each axis of `whole`
  // The length of the rows that were packed together, if a reshape has since given the last axis another. Else 0.
  int64_t packed_columns = 0;

  [[nodiscard]] Type type() const;
  [[nodiscard]] int64_t packed_row_length() const { return packed_columns > 0 ? packed_columns : whole.shape.back(); }
  bool operator==(const View&) const = default;
};

View whole_view(Space space, int index, const Type& type);

// A literal or scalar register in place of a tile takes the element type of the instruction's other values.
using Operand = std::variant<ScalarRegister, TileRegister, int64_t, double, View, Label, std::string>;

struct SourceLine {
  int file = 0;  // into Program::files
  int line = 0;  // from 1; 0 when unknown
  auto operator<=>(const SourceLine&) const = default;
};

// As an instruction's chip or core, this literal names the one that runs it.
constexpr int64_t this_one = -1;

struct Instruction {
  Opcode opcode = Opcode::s_move;
  std::vector<Operand> operands;        // the result first, if there is one
  std::optional<ScalarRegister> guard;  // skips the instruction when zero; not for tile instructions or branches
  SourceLine source;

  bool operator==(const Instruction&) const = default;
};

enum class Role : uint8_t {
  input,
  output,
  in_out,     // an input that the kernel updates in place
  temporary,  // passes from one stage to the next
  constant,   // a table that the compiler computed
};

struct HbmTensor {
  std::string name;
  Type type;  // of the whole, over all chips
  Role role = Role::input;
  Fill fill;             // for inputs and constants
  bool in_vmem = false;  // XLA has put it there, so fetching from it does not wait for HBM
  // Where two cut the same axis, the first makes the larger parts. Along other axes of the mesh, each chip has a copy.
  std::vector<Split> splits;

  // The part that one chip holds, which is what instructions see.
  [[nodiscard]] Type shard() const;
  [[nodiscard]] bool is_input() const { return role == Role::input || role == Role::in_out; }
  [[nodiscard]] bool is_output() const { return role == Role::output || role == Role::in_out; }
  [[nodiscard]] bool has_fill() const { return is_input() || role == Role::constant; }
  bool operator==(const HbmTensor&) const = default;
};

// Each core has its own copy of every buffer.
struct Buffer {
  std::string name;
  Space space = Space::vmem;
  Type type;       // i32 for semaphores
  int copies = 1;  // 2 for a double buffer, whose first axis then picks the copy
  // A semaphore that may be signalled before its chip has begun the stage. Without one, all chips begin together.
  bool is_barrier = false;

  bool operator==(const Buffer&) const = default;
};

struct LabelDefinition {
  std::string name;
  int position = 0;  // the instruction that follows it; the code's size for a label at the end
  bool operator==(const LabelDefinition&) const = default;
};

struct GridAxis {
  std::string name;
  int64_t extent = 0;  // 0 when only known at run time
  bool operator==(const GridAxis&) const = default;
};

// One kernel launch. Each of its cores runs the code from the first instruction until it passes the last.
struct Stage {
  std::string name;
  int cores = 1;
  std::vector<GridAxis> grid;  // names the operands of `step`
  std::vector<Buffer> buffers;
  std::vector<Type> tile_types;         // of each tile register
  int scalar_registers = 0;             // how many; each starts at zero
  std::vector<LabelDefinition> labels;  // in order of position
  std::vector<Instruction> code;
  bool unchecked_loads = false;  // a load may reach outside its VMEM buffer, if what it finds there is discarded

  [[nodiscard]] const Type& type_of(const Operand& tile) const { return tile_types[std::get<TileRegister>(tile).id]; }
  bool operator==(const Stage&) const = default;
};

struct Program {
  std::string name;
  std::vector<std::string> files;
  std::vector<HbmTensor> tensors;
  std::vector<Stage> stages;
  std::optional<int64_t> useful_flops;  // on each chip
  bool lenient = false;                 // reading SMEM out of range and leaving output unwritten only warn
  bool is_imported = false;             // translated from Pallas
  Mesh mesh;                            // each of its chips runs the whole program

  [[nodiscard]] int chips() const { return chip_count(mesh); }
  [[nodiscard]] const std::string& name_of(const Stage& stage, const View& view) const;
  // "kernel.tile:12", or "" when the line is unknown.
  [[nodiscard]] std::string describe(SourceLine source) const;
  [[nodiscard]] FileLine file_line(SourceLine source) const;
  bool operator==(const Program&) const = default;
};

}  // namespace tpusim
