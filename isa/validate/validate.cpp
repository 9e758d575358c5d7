#include "isa/validate/validate.hpp"

#include <algorithm>

#include "isa/listing.hpp"
#include "isa/validate/rules.hpp"
#include "support/error.hpp"
#include "support/lookup.hpp"

namespace tpusim {
namespace {

// Runs `check`, and puts `place()` before the message of its refusal.
template <typename Check, typename Place>
void located(Check check, Place place) {
  try {
    check();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", place(), error.what()));
  }
}

void check_distinct(std::vector<std::string> names, std::string_view things) {
  std::ranges::sort(names);
  const auto twice = std::ranges::adjacent_find(names);
  if (twice != names.end()) refuse("two {} are named {}", things, spell_name(*twice));
}

void check_declarations(const Stage& stage) {
  if (stage.cores < 1 || stage.cores > limits::cores)
    refuse("a stage runs on 1 to {} cores, not {}", limits::cores, stage.cores);
  check_limit(stage.grid.size(), limits::grid_axes, "grid axes");
  check_limit(stage.buffers.size(), limits::buffers, "buffers");
  check_limit(stage.scalar_registers, limits::registers, "scalar registers");
  check_limit(stage.tile_types.size(), limits::registers, "tile registers");
  check_limit(stage.labels.size(), limits::labels, "labels");
  check_limit(stage.code.size(), limits::instructions, "instructions");
  check_distinct(names_in(stage.buffers), "buffers");
  check_distinct(names_in(stage.labels), "labels");
  for (const GridAxis& axis : stage.grid) {
    if (axis.extent < 0 || axis.extent > max_dimension) refuse("a grid axis cannot have {} steps", axis.extent);
  }
  for (const Buffer& buffer : stage.buffers) {
    located([&] { check_buffer(buffer); }, [&] { return "buffer " + spell_name(buffer.name); });
  }
  for (const Type& type : stage.tile_types) check_tile_type(type);
  int earliest = 0;
  for (const LabelDefinition& label : stage.labels) {
    if (label.position < earliest || label.position > std::ssize(stage.code)) {
      refuse("the label {} is out of order or outside the code", spell_name(label.name));
    }
    earliest = label.position;
  }
}

bool is_known(const Program& program, SourceLine source) {
  return source.line > 0 && has_index(program.files, source.file);
}

void check_scalar_rules(const Stage& stage, const Instruction& instruction) {
  if (instruction.opcode == Opcode::assert_multiple && std::get<int64_t>(instruction.operands.back()) < 1) {
    refuse("the multiple must be at least 1");
  }
  if (instruction.opcode != Opcode::s_read) return;
  const Type& type = stage.type_of(instruction.operands.back());
  if (is_float(type.dtype) || element_count(type.shape) != 1) {
    refuse("sread takes a tile of one integer or truth value, not {}; reduce or convert it", to_string(type));
  }
}

void check_stage(const Program& program, const Stage& stage) {
  const std::string stage_name = "stage " + spell_name(stage.name);
  located([&] { check_declarations(stage); }, [&] { return std::string(stage_name); });
  const auto place_of = [&](int position) {
    const Instruction& instruction = stage.code[position];
    const bool has_line = is_known(program, instruction.source);
    return fmt::format("{}: `{}`", has_line ? program.describe(instruction.source) : stage_name,
                       to_text(program, stage, instruction));
  };
  for (int position = 0; position < std::ssize(stage.code); ++position) {
    located([&] { check_instruction(program, stage, stage.code[position]); }, [&] { return place_of(position); });
  }
  if (const std::optional<UnsetRead> read = find_unset_read(stage)) {
    refuse("{}: t{} may be read here before it is set", place_of(read->position), read->tile.id);
  }
}

}  // namespace

void check_limit(size_t count, int64_t limit, std::string_view things) {
  if (std::cmp_greater(count, limit)) refuse("there may be at most {} {}", limit, things);
}

void check_mesh(const Mesh& mesh) {
  check_limit(mesh.size(), max_rank, "axes in a mesh");
  check_distinct(names_in(mesh), "axes of the mesh");
  int64_t chips = 1;
  for (const MeshAxis& axis : mesh) {
    if (axis.size < 1) refuse("the mesh's axis {} has {} chips; give at least 1", spell_name(axis.name), axis.size);
    chips *= axis.size;
    if (chips > max_chips)
      refuse("the mesh ({}) has more than the {} chips that can be simulated", to_string(mesh), max_chips);
  }
}

void check_splits(const Mesh& mesh, const HbmTensor& tensor) {
  for (const Split& split : tensor.splits) {
    if (!has_index(tensor.type.shape, split.axis)) refuse("it has no axis {} to split", split.axis);
    if (!has_index(mesh, split.mesh_axis) || mesh[split.mesh_axis].size != split.parts)
      refuse("it is split over an axis that the mesh does not have");
    if (std::ranges::count(tensor.splits, split.mesh_axis, &Split::mesh_axis) > 1)
      refuse("it is split twice over {}; name that axis once", spell_name(mesh[split.mesh_axis].name));
  }
  for (int axis = 0; axis < tensor.type.rank(); ++axis) {
    const int64_t parts = parts_along(tensor.splits, axis);
    if (tensor.type.shape[axis] % parts == 0) continue;
    refuse("axis {} of {} does not divide among {} chips", axis, to_string(tensor.type), parts);
  }
}

void check_tensor(const HbmTensor& tensor) {
  // Outputs are saved under their names.
  const auto is_allowed = [](unsigned char letter) { return letter >= ' ' && letter != '/' && letter != '\\'; };
  if (tensor.name.empty() || !std::ranges::all_of(tensor.name, is_allowed)) {
    refuse("a tensor's name must be able to name a file: not empty, and without slashes or control characters");
  }
  check_shape(tensor.type.shape);
  if (tensor.has_fill()) check_fill(tensor.fill, tensor.type);
}

void check_buffer(const Buffer& buffer) {
  const Shape& shape = buffer.type.shape;
  check_shape(shape);
  if (buffer.space == Space::hbm) refuse("a buffer cannot be in HBM; make it a tensor");
  if (buffer.copies != 1 && (shape.empty() || shape.front() != buffer.copies)) {
    refuse("the first axis of {} must count its {} copies", to_string(buffer.type), buffer.copies);
  }
  if (buffer.is_barrier && (buffer.space != Space::semaphore || !shape.empty())) refuse("a barrier is one semaphore");
  if (buffer.space != Space::semaphore) return;
  if (buffer.type.dtype != DType::i32) refuse("semaphores are i32, not {}", name(buffer.type.dtype));
  check_limit(element_count(shape), limits::semaphores, "semaphores in one buffer");
}

void check_tile_type(const Type& type) {
  check_shape(type.shape);
  if (element_count(type.shape) <= limits::tile_elements) return;
  throw Error(ErrorKind::does_not_fit,
              fmt::format("no chip's VMEM holds a tile of {}; work on smaller blocks", to_string(type)));
}

void check_instruction(const Program& program, const Stage& stage, const Instruction& instruction) {
  if (instruction.source != SourceLine{} && !is_known(program, instruction.source))
    refuse("its source line does not exist");
  check_sources(program, stage, instruction);
  if (has_result(instruction.opcode)) check_operand(program, stage, instruction, 0);
  check_views(program, stage, instruction);
  check_scalar_rules(stage, instruction);
  if (!info(instruction.opcode).operands.starts_with('T')) return;
  const Type& stated = stage.type_of(instruction.operands.front());
  if (const Type made = result_type(stage, instruction, &stated); made != stated) {
    refuse("the result is {}, but its register holds {}", to_string(made), to_string(stated));
  }
}

Type infer_result_type(const Program& program, const Stage& stage, const Instruction& instruction) {
  check_sources(program, stage, instruction);
  check_views(program, stage, instruction);
  Type type = result_type(stage, instruction, nullptr);
  check_tile_type(type);
  return type;
}

void validate(const Program& program) {
  if (program.stages.empty()) refuse("the program has no code");
  check_limit(program.stages.size(), limits::stages, "stages");
  check_limit(program.tensors.size(), limits::tensors, "tensors");
  check_limit(program.files.size(), limits::files, "source files");
  check_distinct(names_in(program.tensors), "tensors");
  check_distinct(program.files, "source files");
  if (program.useful_flops.value_or(0) < 0) refuse("useful_flops cannot be negative");
  check_mesh(program.mesh);
  for (const HbmTensor& tensor : program.tensors) {
    const auto check = [&] {
      check_tensor(tensor);
      check_splits(program.mesh, tensor);
    };
    located(check, [&] { return "tensor " + spell_name(tensor.name); });
  }
  for (const Stage& stage : program.stages) check_stage(program, stage);
}

}  // namespace tpusim
