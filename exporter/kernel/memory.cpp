// Loads, stores, DMAs and semaphores.
#include <fmt/core.h>

#include <algorithm>

#include "exporter/kernel/boxes.hpp"
#include "exporter/kernel/rules.hpp"
#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

// A part of a reference.
struct Place {
  std::string ref;
  Shape whole;
  Box box;

  void squeeze_all() {
    for (Cut& cut : box) cut.squeezed = true;
  }
};

View as_pallas_sees(const Writer& writer, View view) {
  if (!writer.ref(view).hides_copies) return view;
  view.whole.shape.erase(view.whole.shape.begin());
  view.ranges.erase(view.ranges.begin());
  return view;
}

void note_reinterpreted(Writer& writer) {
  writer.warn_here(
      "Pallas's interpreter cannot reshape or bitcast a reference, so check the module on a TPU, or with "
      "tpusim.pallas");
}

// Through Pallas's own reshape and bitcast of references, which give the view's very shape.
Place reinterpreted(Writer& writer, const View& view) {
  const Ref& ref = writer.ref(view);
  Place place{use_mark(ref.variable), ref.type.shape, *box_in(view, view.whole.shape)};
  const auto reshape = [&](const Shape& shape) {
    if (std::exchange(place.whole, shape) != shape) place.ref += fmt::format(".reshape({})", tuple_of(shape));
  };
  const int from = bit_size(ref.type.dtype);
  const int to = bit_size(view.whole.dtype);
  if (from != to) {
    const int64_t columns = view.packed_row_length();
    if (ref.type.rank() < 2 || place.whole.back() != columns || place.whole.end()[-2] * from % to != 0)
      reshape({element_count(place.whole) / columns, columns});
    place.whole.end()[-2] = place.whole.end()[-2] * from / to;
  }
  if (view.whole.dtype != ref.type.dtype) place.ref += fmt::format(".bitcast({})", dtype_literal(view.whole.dtype));
  reshape(view.whole.shape);
  if (place.ref != use_mark(ref.variable)) note_reinterpreted(writer);
  return place;
}

std::optional<Place> plain_place(const Writer& writer, const View& view) {
  const Ref& ref = writer.ref(view);
  const std::optional<Box> box = view.whole.dtype == ref.type.dtype ? box_in(view, ref.type.shape) : std::nullopt;
  return box ? std::optional<Place>({use_mark(ref.variable), ref.type.shape, *box}) : std::nullopt;
}

Place place_of(Writer& writer, const View& view) {
  std::optional<Place> plain = plain_place(writer, view);
  return plain ? std::move(*plain) : reinterpreted(writer, view);
}

std::string index_text(Writer& writer, const Cut& cut, int64_t length) {
  std::optional<Value> start;
  const auto add = [&](const Value& term) { start = start ? arithmetic(writer, Opcode::add, *start, term) : term; };
  for (const auto& [scalar, factor] : cut.terms) {
    // JAX checks a constant index as it traces, even in a branch that never runs.
    const Value index = typed(writer, cast(writer, writer.value(scalar), DType::i32));
    add(factor == 1 ? index : arithmetic(writer, Opcode::multiply, index, literal(static_cast<double>(factor))));
  }
  if (!start || cut.offset != 0) add(literal(static_cast<double>(cut.offset)));
  if (cut.squeezed) return text_of(*start);

  if (start->variable || cut.count) {
    const std::string size = cut.count ? text_of(typed(writer, cast(writer, writer.value(*cut.count), DType::i32)))
                                       : std::to_string(cut.size);
    return fmt::format("pl.ds({}, {}{})", text_of(*start), size, cut.step > 1 ? fmt::format(", {}", cut.step) : "");
  }
  if (cut.size == length) return ":";
  if (cut.step > 1) return fmt::format("pl.ds({}, {}, {})", cut.offset, cut.size, cut.step);
  return fmt::format("{}:{}", cut.offset, cut.offset + cut.size);
}

// Empty for the whole reference.
std::string indices_of(Writer& writer, const Place& place) {
  std::vector<std::string> indices;
  for (size_t axis = 0; axis < place.box.size(); ++axis)
    indices.push_back(index_text(writer, place.box[axis], place.whole[axis]));
  while (!indices.empty() && indices.back() == ":") indices.pop_back();
  return join(indices);
}

std::string contents_of(Writer& writer, const Place& place) {
  const std::string indices = indices_of(writer, place);
  return fmt::format("{}[{}]", place.ref, indices.empty() ? "..." : indices);
}

std::string reference_to(Writer& writer, const Place& place) {
  const std::string indices = indices_of(writer, place);
  return indices.empty() ? place.ref : fmt::format("{}.at[{}]", place.ref, indices);
}

// Where a load or a store goes. If `type` is not the view's, the tile is bitcast instead of the reference.
struct Target {
  Place place;
  Type type;
};

// Whether a tile's vector registers stay as they are.
bool reshapes_for_free(const Shape& from, const Shape& to) {
  const Planes before = planes_of(from);
  const Planes after = planes_of(to);
  const bool keeps_rows = before.rows == after.rows || (before.rows % sublanes == 0 && after.rows % sublanes == 0);
  return (before.columns == after.columns && keeps_rows) || only_units_differ(from, to);
}

Target target_of(Writer& writer, const View& own_view) {
  const View view = as_pallas_sees(writer, own_view);
  const std::optional<View> before = before_bitcast(view, writer.ref(view).type.dtype);
  const std::optional<Place> plain = before ? plain_place(writer, *before) : std::nullopt;
  const bool is_plain = plain && reshapes_for_free(shape_of(plain->box), before->type().shape);
  Target target = is_plain ? Target{*plain, before->type()} : Target{reinterpreted(writer, view), view.type()};
  Box& box = target.place.box;
  if (element_count(target.type.shape) > 1) return target;
  // SMEM holds scalars, and VMEM only vectors.
  for (size_t axis = 0; axis < box.size(); ++axis)
    box[axis].squeezed = view.space == Space::smem || axis + 2 < box.size();
  return target;
}

std::string semaphore_text(Writer& writer, const Operand& operand) {
  Place place = place_of(writer, std::get<View>(operand));
  place.squeeze_all();
  return reference_to(writer, place);
}

// Pallas wants one shape at both ends of a DMA. This drops axes of size 1, and says whether that was enough.
bool match_shapes(Box& source, Box& destination) {
  auto from = source.begin();
  auto to = destination.begin();
  const auto is_unit = [](const Cut& cut) { return cut.size == 1 && !cut.count; };
  for (;;) {
    from = std::find_if_not(from, source.end(), std::mem_fn(&Cut::squeezed));
    to = std::find_if_not(to, destination.end(), std::mem_fn(&Cut::squeezed));
    if (from != source.end() && to != destination.end() && from->size == to->size) {
      ++from;
      ++to;
    } else if (from != source.end() && is_unit(*from)) {
      from->squeezed = true;
    } else if (to != destination.end() && is_unit(*to)) {
      to->squeezed = true;
    } else {
      return from == source.end() && to == destination.end();
    }
  }
}

std::string ends_of_copy(Writer& writer, const Instruction& instruction) {
  const View from = as_pallas_sees(writer, std::get<View>(instruction.operands[0]));
  const View to = as_pallas_sees(writer, std::get<View>(instruction.operands[1]));
  Place source = place_of(writer, from);
  Place destination = place_of(writer, to);
  std::string reshape;
  if (!match_shapes(source.box, destination.box)) {
    source = reinterpreted(writer, from);
    destination = reinterpreted(writer, to);
    if (!match_shapes(source.box, destination.box)) {
      reshape = fmt::format(".reshape({})", tuple_of(shape_of(destination.box)));
      note_reinterpreted(writer);
    }
  }
  const std::string first = reference_to(writer, source);
  return fmt::format("{}{}, {}", first, reshape, reference_to(writer, destination));
}

// The chip's position along each axis of the mesh.
std::string device_id(Writer& writer, const Operand& chip) {
  const Mesh& mesh = writer.program().mesh;
  const Value number = chip == Operand(this_one) ? writer.own_chip() : cast(writer, writer.value(chip), DType::i32);
  std::vector<std::string> position;
  for (int axis = 0; axis < std::ssize(mesh); ++axis) {
    Value along = number;
    if (!number.variable) along = literal(position_along(mesh, axis, static_cast<int>(number.number)));
    if (number.variable && chip_stride(mesh, axis) > 1)
      along = arithmetic(writer, Opcode::quotient, along, literal(chip_stride(mesh, axis)));
    if (number.variable && axis > 0) along = arithmetic(writer, Opcode::remainder, along, literal(mesh[axis].size));
    position.push_back(text_of(along));
  }
  return "device_id=" + tuple_of(position);
}

void start_remote_copy(Writer& writer, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (operands[5] != Operand(this_one))
    writer.refuse_here("a `pallas_call` cannot name the core that a remote copy goes to; leave `core` out");
  if (writer.program().mesh.empty())
    writer.refuse_here("in Pallas a remote copy needs a mesh; give the job several chips, or use start_copy");
  const std::string ends = ends_of_copy(writer, instruction);
  const std::string sent = semaphore_text(writer, operands[3]);
  const std::string received = semaphore_text(writer, operands[2]);
  writer.act(fmt::format("pltpu.make_async_remote_copy({}, {}, {}, {}).start()", ends, sent, received,
                         device_id(writer, operands[4])));
}

void send_signal(Writer& writer, const std::vector<Operand>& operands) {
  const auto scalar = [&](size_t position) {
    return text_of(cast(writer, writer.value(operands[position]), DType::i32));
  };
  std::vector<std::string> arguments{semaphore_text(writer, operands[0]), scalar(1)};
  if (operands[2] != Operand(this_one) && !writer.program().mesh.empty())
    arguments.push_back(device_id(writer, operands[2]));
  if (operands[3] != Operand(this_one)) arguments.push_back("core_index=" + scalar(3));
  writer.act(fmt::format("pl.semaphore_signal({})", join(arguments)));
}

}  // namespace

Value translate_load(Writer& writer, const Instruction& instruction) {
  const View& view = std::get<View>(instruction.operands[1]);
  const Target target = target_of(writer, view);
  if (view.space == Space::smem && element_count(target.type.shape) > 1) {
    writer.refuse_here("Pallas loads one element of SMEM at a time, not {}; index every axis, or keep {} in VMEM",
                       to_string(view.type()), writer.program().name_of(writer.stage(), view));
  }
  const Value loaded = writer.let({target.type.dtype, shape_of(target.place.box)}, contents_of(writer, target.place),
                                  Binding::atom, {.reads = true});
  writer.suggest_name(loaded, writer.program().name_of(writer.stage(), view));
  const Value value = bitcast_to(writer, reshaped(writer, loaded, target.type.shape), view.type());
  return instruction.opcode == Opcode::s_load ? cast(writer, value, DType::i32) : value;
}

void translate_store(Writer& writer, const Instruction& instruction) {
  const View& view = std::get<View>(instruction.operands[0]);
  const Target target = target_of(writer, view);
  const Shape shape = shape_of(target.place.box);
  const Value given = cast(writer, writer.value(instruction.operands[1]), view.whole.dtype);
  const bool is_masked = instruction.opcode == Opcode::store_masked;
  if (view.space == Space::smem && !shape.empty()) {
    if (is_masked || element_count(given.type.shape) > 1)
      writer.refuse_here("Pallas stores one element of SMEM at a time; store each, or keep the tile in VMEM");
    const Value scalar = bitcast_to(writer, reshaped(writer, typed(writer, given), {}), {target.type.dtype, {}});
    writer.act(fmt::format("_fill({}, {})", reference_to(writer, target.place), text_of(scalar)));
    return;
  }
  const auto fitted = [&](const Value& value) {
    return reshaped(writer, broadcast_to(writer, value, value.type.rank() == 0 ? shape : view.type().shape), shape);
  };
  const auto whole = [&](const Value& value) { return broadcast_to(writer, value, view.type().shape); };

  // Mosaic masks only whole words that lie side by side.
  const bool is_strided = std::ranges::any_of(target.place.box, [](const Cut& cut) { return cut.step > 1; });
  const bool is_bitcast = target.type.dtype != view.whole.dtype;
  if (is_masked && !is_bitcast && !is_strided && view.space == Space::vmem && view.whole.dtype != DType::boolean &&
      bit_size(view.whole.dtype) == word_bits) {
    const Value value = fitted(given);
    const Value mask = fitted(writer.value(instruction.operands[2]));
    writer.act(
        fmt::format("pltpu.store({}, {}, mask={})", reference_to(writer, target.place), text_of(value), text_of(mask)));
    return;
  }
  Value value = given;
  if (is_masked) {
    const Value before = translate_load(writer, {Opcode::load, {TileRegister(), view}});
    value = writer.let(view.type(), fmt::format("jnp.where({}, {}, {})", text_of(writer.value(instruction.operands[2])),
                                                text_of(given), text_of(before)));
  }
  value = is_bitcast ? reshaped(writer, bitcast_to(writer, whole(value), target.type), shape) : fitted(value);
  if (value.type.dtype != DType::i32) value = typed(writer, value);
  writer.act(fmt::format("{} = {}", contents_of(writer, target.place), text_of(value)));
}

bool translate_update(Writer& writer, const Instruction& operation, const View& view) {
  const Target target = target_of(writer, view);
  if (target.type != view.type() || shape_of(target.place.box) != target.type.shape || view.space != Space::vmem)
    return false;
  const Value change = cast(writer, writer.value(operation.operands[2]), view.whole.dtype);
  const char symbol = operation.opcode == Opcode::add ? '+' : (operation.opcode == Opcode::subtract ? '-' : '*');
  writer.act(fmt::format("{} {}= {}", contents_of(writer, target.place), symbol, text_of(change)));
  return true;
}

std::optional<Value> translate_transfer(Writer& writer, const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  switch (instruction.opcode) {
    case Opcode::dma: {
      const std::string ends = ends_of_copy(writer, instruction);
      writer.act(fmt::format("pltpu.async_copy({}, {})", ends, semaphore_text(writer, operands[2])));
      break;
    }
    case Opcode::wait: {
      const std::string bytes =
          reference_to(writer, place_of(writer, as_pallas_sees(writer, std::get<View>(operands[0]))));
      writer.act(fmt::format("_wait_copy({}, {})", bytes, semaphore_text(writer, operands[1])));
      break;
    }
    case Opcode::dma_remote: start_remote_copy(writer, instruction); break;
    case Opcode::signal: send_signal(writer, operands); break;
    case Opcode::take: {
      const std::string semaphore = semaphore_text(writer, operands[0]);
      writer.act(fmt::format("pl.semaphore_wait({}, {})", semaphore,
                             text_of(cast(writer, writer.value(operands[1]), DType::i32))));
      break;
    }
    case Opcode::s_semaphore:
      return writer.let({DType::i32, {}}, fmt::format("pl.semaphore_read({})", semaphore_text(writer, operands[1])),
                        Binding::atom, {.reads = true});
    default: writer.refuse_here("the instruction `{}` has no form in Pallas", info(instruction.opcode).mnemonic);
  }
  return std::nullopt;
}

}  // namespace tpusim::exporter
