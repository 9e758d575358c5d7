#include "exporter/call/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/builder.hpp"
#include "exporter/call/functions.hpp"
#include "exporter/python/printer.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr int most_block_buffers = 2;

class CallWriter {
 public:
  CallWriter(const Launch& launch, Module& module)
      : launch_(launch),
        code_(launch.code),
        module_(module),
        operands_(plan_operands(module.program, launch, module.holds_values, module.findings)),
        definitions_(module.sources),
        call_(module.sources) {}

  WrittenLaunch run() {
    WrittenLaunch written{.function = private_name("run_" + code_.stage.name)};
    const auto note_read = [&](int tensor) {
      if (std::ranges::count(written.reads, tensor) == 0) written.reads.push_back(tensor);
    };
    for (const Table& table : launch_.tables) note_read(table.source.index);
    for (const CallOperand& input : operands_.inputs) note_read(input.tensor);
    for (const CallOperand& output : operands_.outputs) written.writes.push_back(output.tensor);

    const std::string kernel = private_name(code_.stage.name + "_kernel");
    define(kernel_function(kernel, launch_, operands_, module_));
    call_.line(0, fmt::format("def {}({}):", written.function, names_of(written.reads)));
    write_call(kernel, written.writes);
    written.definitions = definitions_.text() + call_.text() + "\n\n";
    return written;
  }

 private:
  std::string private_name(const std::string& wanted) { return "_" + take_name(wanted, module_.private_names); }

  void define(const Statement& function) {
    definitions_.statement(0, function);
    definitions_.verbatim("\n\n");
  }

  // A lambda if it is one expression, and else the name of a function, which equal ones share.
  std::string function_value(Statement function, const std::string& purpose) {
    constexpr std::string_view keyword = "return ";
    const std::string parameters = function.text.substr(1, function.text.size() - 3);
    if (function.body.size() == 1)
      return fmt::format("lambda {}: {}", parameters, function.body.front().text.substr(keyword.size()));
    return function_name(std::move(function), purpose);
  }

  std::string function_name(Statement function, const std::string& purpose) {
    Printer unnamed(module_.sources);
    unnamed.statement(0, function);
    std::string& name = function_names_[unnamed.text()];
    if (!name.empty()) return name;
    name = private_name(code_.stage.name + "_" + purpose);
    function.text.insert(0, "def " + name);
    define(function);
    return name;
  }

  [[nodiscard]] std::string names_of(const std::vector<int>& tensors) const {
    std::vector<std::string> names;
    for (const int tensor : tensors) names.push_back(module_.tensor_names[tensor]);
    return join(names);
  }

  // The array's bytes as another type. Empty if the widths of the elements differ.
  static std::string changed(std::string array, const Type& from, const Type& to) {
    if (bit_size(from.dtype) != bit_size(to.dtype)) return "";
    if (from.dtype != to.dtype) array = fmt::format("lax.bitcast_convert_type({}, {})", array, dtype_literal(to.dtype));
    return from.shape == to.shape ? array
                                  : fmt::format("{}.reshape({})", array, to.shape.empty() ? "()" : join(to.shape));
  }

  [[nodiscard]] std::string array_for(const CallOperand& operand, bool is_result) const {
    const Type own = module_.program.tensors[operand.tensor].shard();
    const std::string& name = module_.tensor_names[operand.tensor];
    const std::string array = is_result ? changed(name, operand.type, own) : changed(name, own, operand.type);
    if (!array.empty()) return array;
    module_.findings.refuse_at(operand.window->source,
                               "Pallas has no block of a tensor that is bitcast to another width; take a block of {} "
                               "itself, and bitcast that",
                               module_.program.tensors[operand.tensor].name);
  }

  [[nodiscard]] std::string array_for(const Table& table) const {
    const View& source = table.source;
    const Type wanted = with_axes(source.type(), Space::smem);
    const Type own = module_.program.tensors[source.index].shard();
    const std::string& name = module_.tensor_names[source.index];
    if (element_count(wanted.shape) == element_count(own.shape)) return changed(name, own, wanted);
    std::vector<std::string> slices;
    Type part{own.dtype, {}};
    for (const Range& range : source.ranges) {
      slices.push_back(fmt::format("{}:{}{}", range.offset, range.offset + range.size * range.step,
                                   range.step > 1 ? fmt::format(":{}", range.step) : ""));
      part.shape.push_back(range.size);
    }
    return changed(fmt::format("{}[{}]", changed(name, own, source.whole), join(slices)), part, wanted);
  }

  std::string block_spec(const CallOperand& operand) {
    if (operand.window == nullptr) return "pl.BlockSpec(memory_space=pl.ANY)";
    std::vector<std::string> sizes;
    for (const BlockAxis& axis : operand.block) {
      const std::string size = std::to_string(axis.size);
      sizes.push_back(axis.squeezed ? "None" : (counts_elements(operand) ? "pl.Element(" + size + ")" : size));
    }
    const Buffer& buffer = code_.stage.buffers[operand.window->buffer];
    std::string options = buffer.space == Space::smem ? ", memory_space=pltpu.SMEM" : "";
    const bool moves =
        std::ranges::any_of(operand.window->index, [](const Operand& index) { return !compiler::constant_of(index); });
    if (moves && buffer.copies == 1) options += ", pipeline_mode=pl.Buffered(1)";
    if (buffer.copies > most_block_buffers) {
      module_.findings.warn_at(operand.window->source,
                               "a `pallas_call` gives a block two buffers at most, so the time may differ");
    }
    const std::string map = function_value(index_map(launch_, operand, module_), buffer.name + "_index");
    return fmt::format("pl.BlockSpec({}, {}{})", tuple_of(sizes), map, options);
  }

  // Pallas has one kind of semaphore for DMAs, and another for signals.
  [[nodiscard]] std::string semaphore_type(int index) const {
    std::optional<bool> is_for_dmas;
    for (const Access& access : accesses_of(code_.step)) {
      const Opcode opcode = access.instruction->opcode;
      if (access.view->space != Space::semaphore || access.view->index != index || opcode == Opcode::s_semaphore)
        continue;
      const bool is_dma = opcode != Opcode::signal && opcode != Opcode::take;
      const Buffer& buffer = code_.stage.buffers[index];
      if (is_for_dmas.value_or(is_dma && !buffer.is_barrier) != is_dma) {
        module_.findings.refuse_at(
            access.instruction->source,
            "in Pallas a semaphore counts either the bytes of DMAs or signals, but {} would count "
            "both; declare a second one",
            buffer.name);
      }
      is_for_dmas = is_dma;
    }
    return is_for_dmas.value_or(false) ? "pltpu.SemaphoreType.DMA" : "pltpu.SemaphoreType.REGULAR";
  }

  [[nodiscard]] std::string scratch_shape(int index) const {
    const Buffer& buffer = code_.stage.buffers[index];
    const Type type = with_axes(buffer.type, buffer.space);
    if (buffer.space == Space::semaphore)
      return semaphore_type(index) + (type.rank() > 0 ? "(" + tuple_of(type.shape) + ")" : "");
    return fmt::format("pltpu.{}({}, {})", buffer.space == Space::smem ? "SMEM" : "VMEM", tuple_of(type.shape),
                       dtype_literal(type.dtype));
  }

  std::string grid(const std::vector<std::string>& tables) {
    Shape extents;
    for (const ir::Axis& axis : code_.axes) extents.push_back(compiler::constant_of(axis.extent).value_or(0));
    if (std::ranges::count(extents, 0) == 0) return tuple_of(extents);
    return fmt::format("{}({})", function_name(extents_function(launch_, module_), "grid"), join(tables));
  }

  std::string compiler_params() {
    std::vector<std::string> semantics;
    for (const ir::Axis& axis : code_.axes) semantics.emplace_back(axis.parallel ? R"("parallel")" : R"("arbitrary")");
    std::vector<std::string> settings;
    if (!semantics.empty()) settings.push_back("dimension_semantics=" + tuple_of(semantics));
    settings.emplace_back("vmem_limit_bytes=VMEM_LIMIT_BYTES");
    for (const int index : buffers_used(code_.step)) {
      if (!code_.stage.buffers[index].is_barrier) continue;
      static_cast<void>(semaphore_type(index));
      settings.push_back(fmt::format("collective_id={}", module_.barriers++));
    }
    if (code_.stage.unchecked_loads) settings.emplace_back("disable_bounds_checks=True");
    if (operands_.outputs.empty()) settings.emplace_back("has_side_effects=True");
    return fmt::format("pltpu.CompilerParams({})", join(settings));
  }

  void write_specs(std::string_view keyword, const std::vector<CallOperand>& operands) {
    if (operands.empty()) return call_.line(3, fmt::format("{}=[],", keyword));
    call_.line(3, fmt::format("{}=[", keyword));
    for (const CallOperand& operand : operands) {
      if (operand.window != nullptr) call_.source(4, operand.window->source);
      call_.line(4, block_spec(operand) + ",");
    }
    call_.line(3, "],");
  }

  void write_grid_spec(const std::vector<std::string>& tables) {
    call_.line(2, "grid_spec=pltpu.PrefetchScalarGridSpec(");
    call_.line(3, fmt::format("num_scalar_prefetch={},", tables.size()));
    call_.source(3, code_.grid_source);
    call_.line(3, fmt::format("grid={},", grid(tables)));
    write_specs("in_specs", operands_.inputs);
    write_specs("out_specs", operands_.outputs);
    if (const std::vector<int> scratch = scratch_buffers(launch_); !scratch.empty()) {
      call_.line(3, "scratch_shapes=[");
      for (const int index : scratch) {
        call_.verbatim(
            fmt::format("{:16}{},  # {}\n", "", scratch_shape(index), comment_text(code_.stage.buffers[index].name)));
      }
      call_.line(3, "],");
    }
    call_.line(2, "),");
  }

  void write_call(const std::string& kernel, const std::vector<int>& results) {
    std::vector<std::string> arguments;
    for (const Table& table : launch_.tables) arguments.push_back(array_for(table));
    call_.line(1, results.empty() ? "pl.pallas_call(" : fmt::format("[{}] = pl.pallas_call(", names_of(results)));
    call_.line(2, kernel + ",");
    write_grid_spec(arguments);

    std::vector<std::string> shapes;
    std::vector<std::string> returned;
    for (const CallOperand& output : operands_.outputs) {
      shapes.push_back(shape_and_dtype(output.type));
      returned.push_back(array_for(output, true));
    }
    call_.line(2, fmt::format("out_shape=[{}],", join(shapes)));
    std::vector<std::string> aliases;
    for (const auto& [input, output] : operands_.aliases)
      aliases.push_back(fmt::format("{}: {}", arguments.size() + input, output));
    if (!aliases.empty()) call_.line(2, fmt::format("input_output_aliases={{{}}},", join(aliases)));
    call_.line(2, fmt::format("compiler_params={},", compiler_params()));
    call_.line(2, fmt::format("name={},", string_literal(identifier(code_.stage.name))));
    for (const CallOperand& input : operands_.inputs) arguments.push_back(array_for(input, false));
    call_.line(1, fmt::format(")({})", join(arguments)));
    if (!returned.empty()) call_.line(1, "return " + join(returned));
  }

  const Launch& launch_;
  const ir::StageCode& code_;
  Module& module_;
  CallOperands operands_;
  Printer definitions_;
  Printer call_;
  std::map<std::string, std::string> function_names_;  // by the rest of the function's text
};

}  // namespace

WrittenLaunch write_launch(const Launch& launch, Module& module) { return CallWriter(launch, module).run(); }

}  // namespace tpusim::exporter
