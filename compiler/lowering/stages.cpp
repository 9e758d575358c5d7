#include "compiler/lowering/stages.hpp"

#include <algorithm>

#include "compiler/limits.hpp"
#include "compiler/lowering/references.hpp"
#include "compiler/lowering/scalars.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

void check_block_layout(const std::string& name, const Shape& tensor, const Shape& block) {
  for (const auto& [from_end, multiple] : {std::pair{size_t{1}, lanes}, std::pair{size_t{2}, sublanes}}) {
    if (from_end > block.size()) continue;
    const int64_t size = block[block.size() - from_end];
    const int64_t length = tensor[block.size() - from_end];
    if (size % multiple == 0 || size == length) continue;
    refuse(
        "the block {} of {} is illegal: its {} dimension must be a multiple of {}, such as {}, or the tensor's own {}",
        to_string(block), name, from_end == 1 ? "last" : "second to last", multiple, round_up(size, multiple), length);
  }
}

// It counts blocks, or with `ds` elements.
Operand block_index(Builder& builder, const Value& index, int64_t size) {
  if (!index.is<Stretch>()) return as_scalar(builder, index).scalar("a block's index");
  const Range& range = index.get<Stretch>()->range;
  if (range.size != size || range.step != 1 || range.count) refuse("place this block with ds(start, {})", size);
  return range.base ? Operand(*range.base) : Operand(range.offset);
}

}  // namespace

Stages::Stages(Program& program) : program_(program), builder_(outside_.stage, outside_.code, &program_) {}

bool Stages::is_conditional() { return &builder_.block() != &current().code && &builder_.block() != &current().step; }

void Stages::check_unconditional(std::string_view statement) {
  if (is_conditional()) refuse("`{}` cannot stand in a run-time branch or loop", statement);
}

void Stages::begin(const std::string& name) {
  if (is_open_) refuse("a stage cannot stand in another stage");
  check_unconditional("stage");
  if (!outside_.code.empty() || !outside_.axes.empty() || !outside_.stage.buffers.empty()) {
    refuse("this kernel has stages, so its grids, buffers and run-time code must all stand in one");
  }
  if (std::ssize(stages_) == limits::stages) refuse("a kernel may have {} stages", limits::stages);
  std::vector<Stage> named;
  for (const ir::StageCode& code : stages_) named.push_back({code.stage.name});
  stages_.push_back({{.name = unused_name(name, named), .unchecked_loads = outside_.stage.unchecked_loads}});
  stages_.back().models_xla = outside_.models_xla;
  is_open_ = true;
  builder_ = Builder(current().stage, current().code, &program_);
}

void Stages::end() {
  is_open_ = false;
  builder_ = Builder(outside_.stage, outside_.code, &program_);
}

std::deque<ir::StageCode> Stages::finish() {
  if (stages_.empty()) {
    outside_.stage.name = program_.name;
    stages_.push_back(std::move(outside_));
  } else if (!outside_.code.empty() || !outside_.axes.empty()) {
    refuse("this kernel has stages, so its grids and run-time code must all stand in one");
  }
  return std::move(stages_);
}

View Stages::add_tensor(HbmTensor tensor) {
  check_shape(tensor.type.shape);
  check_limit(program_.tensors.size() + 1, limits::tensors, "tensors");
  tensor.name = unused_name(tensor.name, program_.tensors);
  program_.tensors.push_back(std::move(tensor));
  return whole_view(Space::hbm, static_cast<int>(program_.tensors.size()) - 1, program_.tensors.back().type);
}

View Stages::prefetch(const std::string& name, const View& tensor) {
  check_unconditional("prefetch");
  if (tensor.space != Space::hbm) refuse("{} is no longer in HBM, so it cannot be prefetched", name);
  if (!current().axes.empty()) refuse("`prefetch` must come before `grid`");
  View table = scratch(name, {tensor.type()}, Space::smem);
  const View semaphore = scratch(name + "_done", {{DType::i32, {}}, true}, Space::semaphore);

  // Tables that are named together travel together: this DMA goes before the waits for the others.
  ir::Block& code = current().code;
  const auto waits = std::find_if(code.rbegin(), code.rend(), [&](const ir::Node& node) {
    const Instruction& wait = node.instruction;
    return wait.opcode != Opcode::wait || std::get<View>(wait.operands.front()).space != Space::smem;
  });
  const auto position = waits.base() - code.begin();
  builder_.emit(Opcode::dma, {tensor, table, semaphore});
  std::rotate(code.begin() + position, code.end() - 1, code.end());
  wait_copy(builder_, table, semaphore);
  spelling().prefetched.push_back(table.index);
  return table;
}

Values Stages::grid(const std::vector<std::string>& names, const Values& extents) {
  check_unconditional("grid");
  ir::StageCode& code = current();
  if (!code.axes.empty()) refuse("a stage has one grid; begin another with `stage NAME:`");
  if (names.size() > max_rank) refuse("a grid may have {} axes", max_rank);
  Values indices;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto* parallel = extents[i].get<Parallel>();
    const Operand extent = parallel != nullptr ? parallel->extent : as_scalar(builder_, extents[i]).count("an extent");
    if (constant_of(extent).value_or(1) < 1)
      refuse("the grid's axis {} needs from 1 to {} steps", names[i], max_dimension);
    const Operand index = constant_of(extent) == 1 ? Operand(int64_t{0}) : Operand(builder_.new_scalar());
    code.axes.push_back({unused_name(names[i], code.axes), extent, parallel != nullptr, index});
    indices.push_back(from_operand(index));
  }
  int64_t steps = 1;
  for (const ir::Axis& axis : code.axes) {
    steps *= constant_of(axis.extent).value_or(1);
    if (steps > max_dimension) refuse("a grid may have {} steps; use larger blocks", max_dimension);
  }
  code.grid_source = builder_.source();
  builder_ = Builder(code.stage, code.step, &program_);
  return indices;
}

Value Stages::last(const Value& index) {
  const std::vector<ir::Axis>& axes = current().axes;
  const auto axis = std::ranges::find(axes, index.scalar("the argument"), &ir::Axis::index);
  if (axis == axes.end()) refuse("`last` takes the name of one of the grid's axes");
  return from_operand(builder_.scalar(Opcode::s_subtract, axis->extent, int64_t{1}));
}

View Stages::block(const std::string& name, const View& tensor, const Values& sizes, const Values& index, Space space,
                   int64_t copies) {
  check_unconditional("block");
  ir::StageCode& code = current();
  if (code.axes.empty()) refuse("`block` must come after `grid`; for a single step, write `grid i: 1`");
  const Type type = tensor.type();
  if (tensor.space != Space::hbm || element_count(type.shape) != element_count(tensor.whole.shape)) {
    refuse("a block is a part of a whole tensor in HBM, and {} is {}", name, describe(Reference{tensor}));
  }
  if (sizes.size() != type.shape.size() || index.size() != sizes.size()) {
    refuse("{} is {}, so its block needs {} sizes and {} indices, not {} and {}", name, to_string(type), type.rank(),
           type.rank(), sizes.size(), index.size());
  }
  if (copies < 1 || copies > limits::block_buffers)
    refuse("a block may have from 1 to {} buffers", limits::block_buffers);

  ir::Window window{
      .tensor = whole_view(Space::hbm, tensor.index, type), .slot = int64_t{0}, .source = builder_.source()};
  Shape block;
  for (size_t i = 0; i < sizes.size(); ++i) {
    block.push_back(sizes[i].is<None>() ? 1 : sizes[i].integer("a block's size"));
    check_shape(block);
    window.tensor.ranges[i] = {.size = block[i], .squeezed = sizes[i].is<None>()};
    window.index.push_back(block_index(builder_, index[i], block[i]));
    const int64_t step = window.index_steps.emplace_back(index[i].is<Stretch>() ? 1 : block[i]);
    const int64_t known = constant_of(window.index[i]).value_or(0);
    if (known < 0 || known * step >= type.shape[i]) {
      refuse("index {} is outside the {} {} that axis {} of {} has", known, cdiv(type.shape[i], step),
             index[i].is<Stretch>() ? "elements" : "blocks", i, name);
    }
  }
  // JAX has checked its own blocks, by rules that each release relaxes.
  if (space == Space::vmem && !program_.is_imported) check_block_layout(name, type.shape, block);

  Buffer buffer{program_.tensors[tensor.index].name, space, window.tensor.type()};
  if (copies > 1 && !std::ranges::all_of(window.index, [](const Operand& i) { return constant_of(i).has_value(); })) {
    buffer.copies = static_cast<int>(copies);
    buffer.type.shape.insert(buffer.type.shape.begin(), copies);
    window.slot = builder_.new_scalar();
  }
  window.buffer = builder_.add_buffer(buffer);
  code.windows.push_back(window);
  code.index_code_size = code.step.size();
  const View whole = whole_view(space, window.buffer, buffer.type);
  return buffer.copies == 1 ? whole : index_view(builder_, whole, {from_operand(window.slot)});
}

View Stages::scratch(const std::string& name, const TensorType& type, Space space) {
  if (type.is_semaphore) space = Space::semaphore;
  return whole_view(space, builder_.add_buffer({name, space, type.type}), type.type);
}

View Stages::barrier() {
  const std::vector<Buffer>& buffers = current().stage.buffers;
  const auto index = std::ranges::find_if(buffers, &Buffer::is_barrier) - buffers.begin();
  const Type type{DType::i32, {}};
  if (index == std::ssize(buffers))
    builder_.add_buffer({.name = "barrier", .space = Space::semaphore, .type = type, .is_barrier = true});
  return whole_view(Space::semaphore, static_cast<int>(index), type);
}

}  // namespace tpusim::compiler
