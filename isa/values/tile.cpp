#include "isa/values/tile.hpp"

#include <new>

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

}  // namespace tpusim
