#include "isa/values/tile.hpp"

#include <new>

#include "isa/evaluate/operations.hpp"
#include "isa/values/number_format.hpp"

namespace tpusim {
namespace {

constexpr std::align_val_t cache_line{64};

}  // namespace

void Tile::Release::operator()(void* words) const { ::operator delete(words, cache_line); }

void Tile::reset(const Type& type) {
  type_ = type;
  size_ = element_count(type.shape);
  if (words_ && size_ <= capacity_) return;
  words_.reset();
  words_.reset(::operator new(size_ * sizeof(uint32_t), cache_line));
  capacity_ = size_;
}

void round_to_type(Tile& tile) {
  round_to(tile.type().dtype, tile.floats(), tile.size());
  wrap_to(tile.type().dtype, tile.integers(), tile.size());
}

void evaluate(Opcode opcode, std::span<const Tile* const> values, std::span<const int64_t> integers, Tile& result) {
  if (opcode == Opcode::iota) return iota(integers[0], result);
  const Tile& a = *values[0];
  switch (opcode) {
    case Opcode::broadcast: return broadcast(a, result);
    case Opcode::reshape: return reshape(a, result);
    case Opcode::slice: return slice(a, integers, result);
    case Opcode::concatenate: return concatenate(values, integers[0], result);
    case Opcode::bitcast: return bitcast(a, result);
    case Opcode::transpose: return transpose(a, integers, result);
    case Opcode::roll: return roll(a, integers[0], integers[1], result);
    case Opcode::convert: return convert(a, result);
    case Opcode::select: return select(a, *values[1], *values[2], result);
    case Opcode::reduce_sum:
    case Opcode::reduce_max:
    case Opcode::reduce_min: return reduce(opcode, a, integers[0], result);
    case Opcode::matmul:
    case Opcode::matmul_nt: return product(a, *values[1], opcode == Opcode::matmul_nt, integers[0], result);
    default: return values.size() == 1 ? unary(opcode, a, result) : binary(opcode, a, *values[1], result);
  }
}

}  // namespace tpusim
