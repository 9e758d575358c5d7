#include "exporter/launch/launch.hpp"

#include <algorithm>

#include "compiler/builder.hpp"
#include "compiler/passes/passes.hpp"
#include "exporter/launch/accesses.hpp"
#include "exporter/launch/carry.hpp"
#include "exporter/launch/cores.hpp"
#include "isa/operands.hpp"

namespace tpusim::exporter {
namespace {

ir::Block joined(ir::Block first, const ir::Block& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool share_any(const auto& some, const auto& others) {
  return std::ranges::any_of(some, [&](const auto& item) { return others.contains(item); });
}

class Planner {
 public:
  Planner(Program& program, ir::StageCode code, const Chip& chip, Findings& findings)
      : program_(program), chip_(chip), findings_(findings), launch_{std::move(code)}, code_(launch_.code) {}

  std::vector<Launch> run() {
    for (const ir::Window& window : code_.windows) launch_.is_output.push_back(ir::is_output(program_, code_, window));
    take_tables();
    std::vector<Launch> launches;
    if (code_.axes.empty()) {
      share_among_cores(code_, 1, false, findings_);
      code_.step = std::move(code_.code);
    } else {
      if (std::optional<Launch> setup = split_setup()) launches.push_back(std::move(*setup));
      fold_into_first_step();
    }
    launches.push_back(std::move(launch_));
    for (Launch& launch : launches) drop_unused(launch);
    return launches;
  }

 private:
  // A `prefetch` becomes a table, unless its source is only known as the stage runs. It then stays a DMA.
  void take_tables() {
    const std::set<int> changed = tensors_written(code_.code);
    std::set<int> semaphores;
    std::erase_if(code_.code, [&](const ir::Node& node) {
      const std::vector<Operand>& operands = node.instruction.operands;
      if (node.instruction.opcode == Opcode::wait) return semaphores.contains(std::get<View>(operands[1]).index);
      if (node.instruction.opcode != Opcode::dma) return false;
      const View& source = std::get<View>(operands[0]);
      const View& table = std::get<View>(operands[1]);
      const bool is_prefetch = table.space == Space::smem && std::erase(code_.spelling.prefetched, table.index) > 0;
      if (!is_prefetch || changed.contains(source.index) || !keys_read({node}).empty() ||
          source.whole.dtype != program_.tensors[source.index].type.dtype)
        return false;
      launch_.tables.push_back({table.index, source});
      semaphores.insert(std::get<View>(operands[2]).index);
      return true;
    });
  }

  // The tables that `code` leaves as they are.
  [[nodiscard]] std::set<int> tables_kept_by(const ir::Block& code) const {
    const std::set<int> written = buffers_written(code);
    std::set<int> kept;
    for (const Table& table : launch_.tables) {
      if (!written.contains(table.buffer)) kept.insert(table.buffer);
    }
    return kept;
  }
  [[nodiscard]] std::set<int> steady_tables() const { return tables_kept_by(joined(code_.code, code_.step)); }

  // What Pallas needs outside the kernel's body.
  [[nodiscard]] std::vector<Operand> extents_and_indices() const {
    std::vector<Operand> wanted;
    for (const ir::Axis& axis : code_.axes) wanted.push_back(axis.extent);
    for (const ir::Window& window : code_.windows)
      wanted.insert(wanted.end(), window.index.begin(), window.index.end());
    return wanted;
  }

  [[nodiscard]] Keys keys_needed_by(const ir::Block& code) const {
    Keys keys = keys_read(code);
    for (const Operand& operand : extents_and_indices()) {
      if (const auto* scalar = std::get_if<ScalarRegister>(&operand)) keys.insert(ir::key_of(*scalar));
    }
    return keys;
  }

  [[nodiscard]] ir::Block index_maps() const {
    const auto end = code_.step.begin() + static_cast<ptrdiff_t>(code_.index_code_size);
    return compiler::backward_slice(code_.stage, {code_.step.begin(), end}, extents_and_indices());
  }

  // An index map sees only tables. If the code before the grid computes more for it, that much of the code becomes a
  // launch of its own, whose results are the next one's tables.
  std::optional<Launch> split_setup() {
    const ir::Block maps = index_maps();
    const std::set<int> untouched = tables_kept_by(code_.code);
    std::set<int> buffers = buffers_used(maps);
    std::erase_if(buffers, [&](int buffer) { return untouched.contains(buffer); });
    Keys keys = keys_needed_by(maps);
    for (const size_t key : repeatable_part(code_.stage, code_.code, steady_tables()).keys) keys.erase(key);

    const auto last = std::find_if(code_.code.rbegin(), code_.code.rend(), [&](const ir::Node& node) {
      const ir::Block alone{node};
      const bool waits = node.instruction.opcode == Opcode::wait && share_any(buffers_used(alone), buffers);
      return waits || share_any(buffers_written(alone), buffers) || share_any(keys_written(alone), keys);
    });
    if (last == code_.code.rend()) return std::nullopt;

    const std::set<int> steady = steady_tables();
    ir::Block setup(code_.code.begin(), last.base());
    const ir::Block rest(last.base(), code_.code.end());
    code_.code = joined(carry_over(code_, setup, keys_needed_by(joined(rest, code_.step)), steady), rest);
    const std::vector<Table> given = launch_.tables;
    hand_over(setup);

    Launch launch{{.stage = code_.stage, .step = std::move(setup), .spelling = code_.spelling}, given};
    launch.code.stage.name += "_setup";
    share_among_cores(launch.code, 1, false, findings_);
    return launch;
  }

  // Copies out the SMEM that `setup` leaves to later code, and makes tables of it.
  void hand_over(ir::Block& setup) {
    const std::set<int> used_later = buffers_used(joined(code_.code, code_.step));
    std::set<int> handed;
    for (const Access& access : accesses_of(setup)) {
      const View& view = *access.view;
      if (!access.writes || view.space == Space::hbm || !used_later.contains(view.index)) continue;
      if (view.space == Space::vmem) {
        findings_.refuse_at(access.instruction->source,
                            "Pallas computes the grid's extents and the blocks' indices before the kernel starts, so "
                            "what this leaves in VMEM would be lost; move it after the code that computes them");
      }
      handed.insert(view.index);
    }
    compiler::Builder builder(code_.stage, setup);
    builder.set_source(code_.grid_source);
    const Type one{DType::i32, {}};
    const View done = whole_view(Space::semaphore, builder.add_buffer({"handed_over", Space::semaphore, one}), one);
    for (const int index : handed) {
      const Buffer& buffer = code_.stage.buffers[index];
      const View tensor = whole_view(Space::hbm, static_cast<int>(program_.tensors.size()), buffer.type);
      program_.tensors.push_back({compiler::unused_name(buffer.name, program_.tensors), buffer.type, Role::temporary});
      builder.emit(Opcode::dma, {whole_view(Space::smem, index, buffer.type), tensor, done});
      builder.emit(Opcode::wait, {tensor, done});
      std::erase_if(launch_.tables, [&](const Table& table) { return table.buffer == index; });
      launch_.tables.push_back({index, tensor});
    }
  }

  void fold_into_first_step() {
    const std::set<int> steady = steady_tables();
    const Repeatable repeated = repeatable_part(code_.stage, code_.code, steady);
    const bool has_first_step = repeated.code.size() < code_.code.size();
    share_among_cores(code_, chip_.cores, has_first_step, findings_);
    // The tables are as the code before the grid finds them, or it would have become a launch of its own.
    launch_.index_code = joined(repeatable_part(code_.stage, code_.code, tables_kept_by({})).code, index_maps());
    check_index_code();

    ir::Block first_step = std::move(code_.code);
    ir::Block body;
    compiler::Builder builder(code_.stage, body);
    builder.set_source(code_.grid_source);
    const Operand is_first = has_first_step ? test_for_first_step(builder) : Operand(compiler::zero);
    if (compiler::constant_of(is_first) == 1) {
      builder.append(std::move(first_step));
    } else {
      ir::Block restore = carry_over(code_, first_step, keys_read(code_.step), steady);
      builder.branch(is_first, std::move(first_step));
      builder.append(std::move(restore));
    }
    code_.step = joined(std::move(body), code_.step);
  }

  Operand test_for_first_step(compiler::Builder& builder) {
    Operand is_first = compiler::one;
    for (const ir::Axis& axis : code_.axes) {
      if (axis.parallel || compiler::constant_of(axis.index)) continue;
      const Operand at_start = builder.scalar(Opcode::s_equal, axis.index, compiler::zero);
      is_first = compiler::constant_of(is_first) ? at_start : builder.scalar(Opcode::s_and, is_first, at_start);
    }
    if (const auto* test = std::get_if<ScalarRegister>(&is_first))
      code_.spelling.names[ir::key_of(*test)] = {"is_first_step"};
    return is_first;
  }

  void check_index_code() const {
    const std::set<int> tables = tables_kept_by({});
    const ir::Block needed = compiler::backward_slice(code_.stage, launch_.index_code, extents_and_indices());
    ir::for_each_instruction(needed, [&](const Instruction& instruction) {
      const auto* view = std::get_if<View>(&instruction.operands.back());
      const auto* tile = std::get_if<TileRegister>(&instruction.operands.front());
      if ((view == nullptr || tables.contains(view->index)) &&
          (tile == nullptr || code_.stage.type_of(*tile).rank() == 0))
        return;
      findings_.refuse_at(instruction.source,
                          "in Pallas a block's index can depend only on scalars and on tables in SMEM that are filled "
                          "before the grid; compute this before the grid, and store it in such a table");
    });
  }

  void drop_unused(Launch& launch) const {
    ir::StageCode& code = launch.code;
    code.code = std::move(code.step);
    compiler::remove_dead_code(code, {program_, chip_});
    code.step = std::exchange(code.code, {});
  }

  Program& program_;
  const Chip& chip_;
  Findings& findings_;
  Launch launch_;
  ir::StageCode& code_;
};

}  // namespace

std::vector<Launch> plan_launches(Program& program, ir::StageCode code, const Chip& chip, Findings& findings) {
  return Planner(program, std::move(code), chip, findings).run();
}

}  // namespace tpusim::exporter
