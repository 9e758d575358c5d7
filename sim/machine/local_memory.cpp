#include "sim/machine/local_memory.hpp"

#include <array>

#include "isa/values/number_format.hpp"
#include "sim/state/stray.hpp"
#include "sim/state/tile_access.hpp"

namespace tpusim::sim {
namespace {

void poison(const Place& place, Tensor& buffer) {
  const DType dtype = place.view->whole.dtype;
  if (bit_size(dtype) != bit_size(buffer.type.dtype)) {
    return scatter(place, Tensor::poisoned({dtype, {place.elements()}}).bytes.data(), buffer.bytes.data(),
                   buffer.type.dtype);
  }
  for (Runs run(place); !run.done(); run.next())
    fill_with_poison(dtype, &buffer.bytes[run.offset()], run.bytes() / byte_size(dtype));
}

}  // namespace

LocalMemory::LocalMemory(const sc_core::sc_module_name& name, Space space) : sc_module(name), space_(space) {
  socket.register_b_transport(this, &LocalMemory::transport);
}

void LocalMemory::launch(const Launch& launch) {
  buffers_.clear();
  for (const Buffer& buffer : launch.stage.buffers) {
    const bool keeps_values = space_ == Space::smem || launch.known.buffers[buffers_.size()];
    buffers_.push_back(keeps_values && buffer.space == space_ ? Tensor::poisoned(buffer.type) : Tensor());
  }
}

void LocalMemory::transport(tlm::tlm_generic_payload& generic, sc_core::sc_time& /*delay*/) {
  Payload& payload = Payload::of(generic);
  const Place& place = payload.place;
  Tensor& buffer = buffers_[place.view->index];
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  if (buffer.bytes.empty() || (payload.is_write() && payload.data.empty())) return;
  if (payload.is_read()) {
    payload.data.resize(place.host_bytes());
    gather(place, buffer.bytes.data(), buffer.type.dtype, payload.data.data());
    if (payload.is_block) poison(place, buffer);
    return;
  }
  if (payload.uncut && payload.uncut->is_inside()) poison(*payload.uncut, buffer);
  scatter(place, payload.data.data(), buffer.bytes.data(), buffer.type.dtype);
}

Tile LocalMemory::load(const Place& place, Registers& registers) const {
  const Tensor& buffer = buffers_[place.view->index];
  Tile tile = registers.allocate(place.view->type());
  if (place.is_inside()) {
    load_tile(place, buffer.bytes.data(), buffer.type.dtype, tile);
  } else if (space_ == Space::vmem) {
    load_with_strays(place, buffer.bytes.data(), buffer.type.dtype, tile);
  } else {
    std::fill_n(tile.integers(), tile.size(), 0);
  }
  return tile;
}

void LocalMemory::execute(const Launch& /*launch*/, const Instruction& instruction, Registers& registers) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode == Opcode::load) {
    registers.write(operands[0], load(locate(std::get<View>(operands[1]), registers.scalars), registers));
    return;
  }
  const Place place = locate(std::get<View>(operands[0]), registers.scalars);
  const Type type = place.view->type();
  const Tile* value = &registers.value(operands[1], type.dtype);
  Tile whole;
  if (instruction.opcode == Opcode::store_masked) {
    Tile before = load(place, registers);
    whole = registers.allocate(type);
    evaluate(Opcode::select, std::array<const Tile*, 3>{&registers.value(operands[2], DType::boolean), value, &before},
             {}, whole);
    registers.release(std::move(before));
  } else if (value->size() != place.elements()) {
    whole = registers.allocate(type);
    evaluate(Opcode::broadcast, std::array{value}, {}, whole);
  }
  Tensor& buffer = buffers_[place.view->index];
  store_tile(place, whole.size() > 0 ? whole : *value, buffer.bytes.data(), buffer.type.dtype);
  registers.release(std::move(whole));
}

int32_t LocalMemory::read_integer(const Place& place) const {
  const DType dtype = place.view->whole.dtype;
  int32_t value = 0;
  decode(dtype, &buffers_[place.view->index].bytes[place.first_element() * byte_size(dtype)], &value, 1);
  return value;
}

void LocalMemory::write_integer(const Place& place, int32_t value) {
  const DType dtype = place.view->whole.dtype;
  encode(dtype, &value, &buffers_[place.view->index].bytes[place.first_element() * byte_size(dtype)], 1);
}

}  // namespace tpusim::sim
