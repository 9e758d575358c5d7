// The compiler's intermediate form: ISA instructions inside structured control flow, with the pipeline still implicit.
//
// A register is written once, except for variables: those that merge the arms of a branch or carry a value round a
// loop. Only moves write them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/program.hpp"

namespace tpusim::compiler::ir {

struct Node;
using Block = std::vector<Node>;

struct Node {
  enum class Kind : uint8_t {
    instruction,
    branch,  // runs `first` if the condition is set, else `second`
    loop,    // runs `first`, leaves unless the condition is set, runs `second`, and repeats
  };
  Kind kind = Kind::instruction;
  Instruction instruction;  // of a branch or loop, only its source line
  ScalarRegister condition;
  Block first;
  Block second;

  [[nodiscard]] bool is_instruction() const { return kind == Kind::instruction; }
};

struct Axis {
  std::string name;
  Operand extent;
  bool parallel = false;
  Operand index;  // a register, or 0 if the extent is 1
};

// A block of a tensor that the pipeline keeps in a buffer.
struct Window {
  View tensor;  // with a block's sizes, at its origin
  std::vector<Operand> index;
  Shape index_steps;  // by axis, how many elements one step of the index moves the block
  int buffer = 0;
  Operand slot;  // which copy of the buffer this step uses
  SourceLine source;
};

// What the source calls a register.
struct ValueName {
  std::string text;
  bool is_assigned = true;  // else the value is only an argument, or a part of a short list
  std::optional<int> item;  // its position, if `text` names a list
  size_t list = 0;          // the key of that list's first register
};

// A `for` that was not unrolled. It stands in a branch on `has_trips`, unless that is a constant.
struct CountedLoop {
  ScalarRegister counter;
  Operand start;
  Operand stop;
  Operand step;
  Operand has_trips;
};

// How the source spelled what the instructions no longer show. No pass reads or updates it.
struct Spelling {
  std::map<size_t, ValueName> names;            // by key; empty unless they were asked for
  std::map<ScalarRegister, CountedLoop> loops;  // by the loop's condition
  std::vector<int> prefetched;                  // the buffers that `prefetch` fills
};

struct StageCode {
  Stage stage;  // without code until the last pass
  Block code;   // before the pipeline pass, just what precedes the grid
  std::vector<Axis> axes;
  std::vector<Window> windows;
  Block step;
  size_t index_code_size = 0;  // how many of the step's nodes precede its last `block`
  SourceLine grid_source;
  bool models_xla = false;  // it stands for one of XLA's own operations, which Mosaic does not compile
  Spelling spelling;
};

// What the steps of the grid do with a block's buffer.
struct Use {
  bool is_read = false;
  bool is_written = false;
};
Use use_of(const StageCode& code, const Window& window);
// Whether the pipeline writes the block back. Otherwise it fetches it.
bool is_output(const Program& program, const StageCode& code, const Window& window);

// The parallel axis that several cores would share, if there is one.
const Axis* split_axis(const StageCode& code, int64_t cores);

template <typename MaybeConstBlock, typename Visitor>
void for_each_instruction(MaybeConstBlock& block, const Visitor& visit) {
  for (auto& node : block) {
    if (node.is_instruction()) visit(node.instruction);
    for_each_instruction(node.first, visit);
    for_each_instruction(node.second, visit);
  }
}

// Numbers scalar and tile registers together.
constexpr size_t key_of(ScalarRegister scalar) { return 2 * static_cast<size_t>(scalar.id); }
constexpr size_t key_of(TileRegister tile) { return 2 * static_cast<size_t>(tile.id) + 1; }
size_t key_count(const Stage& stage);

// How many instructions write each register, by key.
std::vector<int> count_writes(const Stage& stage, const Block& block);

// As an operand, or as the condition of a branch or loop.
bool reads(const Block& block, ScalarRegister scalar);

// Whether running it needlessly is harmless: a scalar computation that cannot fault.
bool is_speculable(const Instruction& instruction);

std::string to_text(const Program& program, const StageCode& code);

}  // namespace tpusim::compiler::ir
