// One step of the pipeline, as in Pallas: start fetching the next step's inputs, wait for this step's, run the body,
// start writing the outputs whose index is about to change, and wait for what the step before started to write.
#include <algorithm>
#include <map>

#include "compiler/builder.hpp"
#include "compiler/passes/passes.hpp"
#include "isa/operands.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

using Index = std::vector<Operand>;

// A window, and the variables that follow it through the grid.
struct Stream {
  const ir::Window* window = nullptr;
  bool is_output = false;
  bool is_fixed = false;  // its index is the same in every step
  int copies = 1;
  int semaphores = 0;
  Index index;
  Operand pending;  // whether the step before started a DMA
  Operand previous_slot;

  // Of the current step.
  Index next_index;
  Operand moves;  // whether this step starts a DMA
  Operand next_slot;
};

struct Span {
  Operand begin;
  Operand end;
};

class Pipeliner {
 public:
  Pipeliner(ir::StageCode& code, const PassContext& context)
      : code_(code), context_(context), builder_(code.stage, code.code) {
    builder_.set_source(code.grid_source);
  }

  void run() {
    Index indices;
    for (const ir::Window& window : code_.windows) {
      streams_.push_back(open(window));
      indices.insert(indices.end(), window.index.begin(), window.index.end());
    }
    const auto index_code_end = code_.step.begin() + static_cast<ptrdiff_t>(code_.index_code_size);
    index_code_ = backward_slice(code_.stage, {code_.step.begin(), index_code_end}, indices);
    check_index_code();

    const Operand has_steps = divide_grid();
    ir::Block whole;
    builder_.inside(whole, [&] {
      begin();
      ir::Block body;
      Operand more;
      builder_.inside(body, [&] { more = step(); });
      builder_.loop(std::move(body), more);
      end();
    });
    builder_.branch(has_steps, std::move(whole));
  }

 private:
  // Index maps run a step ahead, when that step's blocks have not arrived.
  void check_index_code() const {
    ir::for_each_instruction(index_code_, [&](const Instruction& instruction) {
      if (instruction.opcode != Opcode::s_load && instruction.opcode != Opcode::load) return;
      const int buffer = std::get<View>(instruction.operands.back()).index;
      if (std::ranges::find(code_.windows, buffer, &ir::Window::buffer) == code_.windows.end()) return;
      refuse("{}: a block's index cannot depend on another block; `prefetch {}` before the grid instead",
             context_.program.describe(instruction.source), code_.stage.buffers[buffer].name);
    });
  }

  Stream open(const ir::Window& window) {
    const Buffer buffer = code_.stage.buffers[window.buffer];
    return {
        .window = &window,
        .is_output = ir::is_output(context_.program, code_, window),
        .is_fixed = std::ranges::all_of(window.index, [](const Operand& i) { return constant_of(i).has_value(); }),
        .copies = buffer.copies,
        .semaphores = builder_.add_buffer({buffer.name + "_done", Space::semaphore, {DType::i32, {buffer.copies}}})};
  }

  // Gives each core its part of the grid. Returns whether that part has any step.
  Operand divide_grid() {
    const int64_t cores = context_.chip.cores;
    const std::vector<ir::Axis>& axes = code_.axes;
    const ir::Axis* split = cores > 1 ? ir::split_axis(code_, cores) : nullptr;

    Operand has_steps = one;
    for (const ir::Axis& axis : axes) {
      Span span{zero, axis.extent};
      if (&axis == split) {
        code_.stage.cores = static_cast<int>(cores);
        const ScalarRegister core = builder_.new_scalar();
        builder_.emit(Opcode::s_core, {core});
        const Operand share = scalar(Opcode::s_divide, scalar(Opcode::s_add, axis.extent, cores - 1), cores);
        span.begin = scalar(Opcode::s_multiply, core, share);
        span.end = scalar(Opcode::s_minimum, scalar(Opcode::s_add, span.begin, share), axis.extent);
      }
      if (constant_of(axis.extent).value_or(0) < 1)
        has_steps = both(has_steps, scalar(Opcode::s_less, span.begin, span.end));
      code_.stage.grid.push_back({axis.name, constant_of(axis.extent).value_or(0)});
      spans_.push_back(span);
    }
    return has_steps;
  }

  void begin() {
    Index first;
    for (size_t i = 0; i < spans_.size(); ++i) {
      first.push_back(spans_[i].begin);
      assign(code_.axes[i].index, first.back());
    }
    locate_blocks(first);
    for (Stream& stream : streams_) {
      builder_.set_source(stream.window->source);
      for (size_t i = 0; i < stream.next_index.size(); ++i) {
        const Operand& start = stream.next_index[i];
        stream.index.push_back(constant_of(stream.window->index[i]) ? start : builder_.new_variable(start));
      }
      assign(stream.window->slot, zero);
      stream.pending = builder_.new_variable(stream.is_output ? zero : one);
      stream.previous_slot = builder_.new_variable(zero);
      if (!stream.is_output) start(stream, one, stream.index, zero);
    }
    for (const Stream& stream : streams_) {
      if (stream.is_fixed && !stream.is_output) wait(stream, one, zero);
    }
    builder_.set_source(code_.grid_source);
  }

  // Returns whether another step follows.
  Operand step() {
    Index position;
    for (const ir::Axis& axis : code_.axes) position.push_back(axis.index);
    builder_.emit(Opcode::step, position);

    // After the last step the position wraps round, so that index maps stay within their tables.
    Index next = position;
    Operand carry = one;
    for (size_t i = next.size(); i-- > 0;) {
      if (constant_of(position[i])) continue;
      const Operand raised = scalar(Opcode::s_add, position[i], carry);
      carry = scalar(Opcode::s_equal, raised, spans_[i].end);
      next[i] = builder_.select(carry, spans_[i].begin, raised);
    }
    const Operand more = scalar(Opcode::s_xor, carry, one);
    locate_blocks(next);

    each_moving([&](Stream& stream) {
      plan(stream, more, carry);
      if (!stream.is_output && stream.copies > 1) start(stream, stream.moves, stream.next_index, stream.next_slot);
    });
    each_moving([&](const Stream& stream) {
      if (!stream.is_output) wait(stream, stream.pending, stream.window->slot);
    });
    builder_.append(std::move(code_.step));
    each_moving([&](const Stream& stream) {
      if (stream.is_output) start(stream, stream.moves, stream.index, stream.window->slot);
      if (!stream.is_output && stream.copies == 1) start(stream, stream.moves, stream.next_index, zero);
    });
    each_moving([&](const Stream& stream) {
      if (stream.is_output) wait(stream, stream.copies > 1 ? stream.pending : stream.moves, stream.previous_slot);
    });

    each_moving([&](const Stream& stream) {
      assign(stream.pending, stream.moves);
      assign(stream.previous_slot, stream.window->slot);
      assign(stream.window->slot, stream.next_slot);
      for (size_t i = 0; i < stream.index.size(); ++i) assign(stream.index[i], stream.next_index[i]);
    });
    for (size_t i = 0; i < next.size(); ++i) assign(position[i], next[i]);
    return more;
  }

  void plan(Stream& stream, const Operand& more, const Operand& is_last) {
    Operand changes = zero;
    for (size_t i = 0; i < stream.index.size(); ++i) {
      changes = scalar(Opcode::s_or, scalar(Opcode::s_not_equal, stream.index[i], stream.next_index[i]), changes);
    }
    stream.moves = stream.is_output ? scalar(Opcode::s_or, changes, is_last) : both(changes, more);
    const Operand& slot = stream.window->slot;
    stream.next_slot = stream.copies == 2 ? scalar(Opcode::s_xor, slot, stream.moves)
                                          : scalar(Opcode::s_modulo, scalar(Opcode::s_add, slot, stream.moves),
                                                   int64_t{stream.copies});
  }

  void end() {
    for (const Stream& stream : streams_) {
      if (stream.is_output && stream.is_fixed) start(stream, one, stream.index, zero);
    }
    for (const Stream& stream : streams_) {
      if (stream.is_output && (stream.is_fixed || stream.copies > 1)) wait(stream, one, stream.previous_slot);
    }
    builder_.set_source(code_.grid_source);
  }

  // Sets each stream's `next_index`, by running a copy of the index maps at another position of the grid.
  void locate_blocks(const Index& position) {
    std::map<ScalarRegister, ScalarRegister> copies;
    for (size_t i = 0; i < position.size(); ++i) {
      const auto* index = std::get_if<ScalarRegister>(&code_.axes[i].index);
      if (index != nullptr) copies[*index] = builder_.in_register(position[i]);
    }
    ir::Block copy = index_code_;
    std::map<TileRegister, TileRegister> tile_copies;
    ir::for_each_instruction(copy, [&](const Instruction& instruction) {
      for_result(instruction,
                 Overloaded{[&](ScalarRegister scalar) { copies.try_emplace(scalar, builder_.new_scalar()); },
                            [&](TileRegister tile) {
                              tile_copies.try_emplace(tile, builder_.new_tile(Type(code_.stage.type_of(tile))));
                            }});
    });
    const auto rename = [&](ScalarRegister& scalar) {
      if (const auto found = copies.find(scalar); found != copies.end()) scalar = found->second;
    };
    const auto rename_tile = [&](TileRegister& tile) {
      if (const auto found = tile_copies.find(tile); found != tile_copies.end()) tile = found->second;
    };
    rename_all(copy, Overloaded{rename, rename_tile});
    builder_.append(std::move(copy));
    for (Stream& stream : streams_) {
      stream.next_index = stream.window->index;
      for (Operand& index : stream.next_index) {
        if (auto* scalar = std::get_if<ScalarRegister>(&index)) rename(*scalar);
      }
    }
  }

  template <typename Rename>
  static void rename_all(ir::Block& block, const Rename& rename) {
    for (ir::Node& node : block) {
      if (node.is_instruction()) {
        for_result(node.instruction, rename);
        for_each_read(node.instruction, rename);
      }
      rename(node.condition);
      rename_all(node.first, rename);
      rename_all(node.second, rename);
    }
  }

  void start(const Stream& stream, const Operand& when, const Index& index, const Operand& slot) {
    builder_.set_source(stream.window->source);
    View block = stream.window->tensor;
    for (size_t i = 0; i < index.size(); ++i) {
      place(block.ranges[i], scalar(Opcode::s_multiply, index[i], stream.window->index_steps[i]));
    }
    const View buffer = copy_of(stream, slot);
    builder_.emit_if(when, Opcode::dma_block,
                     {stream.is_output ? buffer : block, stream.is_output ? block : buffer, semaphore(stream, slot)});
  }

  void wait(const Stream& stream, const Operand& when, const Operand& slot) {
    builder_.set_source(stream.window->source);
    builder_.emit_if(when, Opcode::wait, {copy_of(stream, slot), semaphore(stream, slot)});
  }

  [[nodiscard]] View copy_of(const Stream& stream, const Operand& slot) const {
    return stream.copies > 1 ? element(stream.window->buffer, slot) : whole(stream.window->buffer);
  }
  [[nodiscard]] View semaphore(const Stream& stream, const Operand& slot) const {
    return element(stream.semaphores, stream.copies > 1 ? slot : zero);
  }
  [[nodiscard]] View whole(int buffer) const {
    return whole_view(code_.stage.buffers[buffer].space, buffer, code_.stage.buffers[buffer].type);
  }
  [[nodiscard]] View element(int buffer, const Operand& index) const {
    View view = whole(buffer);
    view.ranges.front() = {.squeezed = true};
    place(view.ranges.front(), index);
    return view;
  }
  static void place(Range& range, const Operand& start) {
    range.offset = constant_of(start).value_or(0);
    if (!constant_of(start)) range.base = std::get<ScalarRegister>(start);
  }

  template <typename Visitor>
  void each_moving(const Visitor& visit) {
    for (Stream& stream : streams_) {
      builder_.set_source(stream.window->source);
      if (!stream.is_fixed) visit(stream);
    }
    builder_.set_source(code_.grid_source);
  }

  // Does nothing for a variable that was folded to a constant.
  void assign(const Operand& variable, const Operand& value) {
    if (!constant_of(variable)) builder_.emit(Opcode::s_move, {variable, value});
  }
  Operand scalar(Opcode opcode, const Operand& left, const Operand& right) {
    return builder_.scalar(opcode, left, right);
  }
  Operand both(const Operand& left, const Operand& right) {
    return constant_of(left) == 1 ? right : scalar(Opcode::s_and, left, right);
  }

  ir::StageCode& code_;
  const PassContext& context_;
  Builder builder_;
  std::vector<Stream> streams_;
  std::vector<Span> spans_;
  ir::Block index_code_;
};

}  // namespace

void build_pipeline(ir::StageCode& code, const PassContext& context) {
  if (code.axes.empty()) return;
  Pipeliner(code, context).run();
  code.axes.clear();
  code.windows.clear();
  code.step.clear();
}

}  // namespace tpusim::compiler
