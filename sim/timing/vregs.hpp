// Which operation makes each part of a tile.
#pragma once

#include <algorithm>
#include <vector>

#include "isa/type.hpp"
#include "sim/timing/graph.hpp"

namespace tpusim::sim {

// A cell is 8 rows of 128 columns: one vreg of 32-bit elements. A vreg of a narrower type packs several cells of a
// column, which then name the same operation.
struct Cell {
  int64_t plane = 0;
  int64_t row = 0;
  int64_t column = 0;
};

class Vregs {
 public:
  Vregs() : Vregs(Shape()) {}
  explicit Vregs(const Shape& shape) : size_(planes_of(shape)) {
    size_.rows = cdiv(size_.rows, sublanes);
    size_.columns = cdiv(size_.columns, lanes);
    makers_.assign(size_.count * size_.rows * size_.columns, no_op);
  }

  // For a tile of one column. Most fill their vregs, as the result of a reduction does.
  bool is_in_one_lane = false;

  // In cells.
  [[nodiscard]] const Planes& size() const { return size_; }
  // In row-major order.
  [[nodiscard]] std::span<const OpId> cells() const { return makers_; }
  [[nodiscard]] int64_t flat(Cell cell) const {
    return (cell.plane * size_.rows + cell.row) * size_.columns + cell.column;
  }
  // How far through the tile a cell lies, from 0 to 1.
  [[nodiscard]] float place(Cell cell) const {
    return static_cast<float>(flat(cell)) / static_cast<float>(makers_.size());
  }
  [[nodiscard]] OpId& operator[](Cell cell) { return makers_[flat(cell)]; }

  [[nodiscard]] bool contains(Cell cell) const {
    return cell.row >= 0 && cell.row < size_.rows && cell.column >= 0 && cell.column < size_.columns;
  }
  // Past an edge the tile repeats, as broadcasting needs.
  [[nodiscard]] OpId at(Cell cell) const {
    const int64_t plane = cell.plane < size_.count ? cell.plane : cell.plane % size_.count;
    return makers_[flat({plane, std::min(cell.row, size_.rows - 1), std::min(cell.column, size_.columns - 1)})];
  }

  // Sets every vreg of `rows` cells to `make(its first cell)`, in row-major order.
  template <typename Make>
  void fill(int64_t rows, const Make& make) {
    for (Cell cell; cell.plane < size_.count; ++cell.plane) {
      for (cell.row = 0; cell.row < size_.rows; cell.row += rows) {
        for (cell.column = 0; cell.column < size_.columns; ++cell.column) {
          const OpId maker = make(cell);
          for (Cell part = cell; part.row < std::min(cell.row + rows, size_.rows); ++part.row) (*this)[part] = maker;
        }
      }
    }
  }

 private:
  Planes size_;
  std::vector<OpId> makers_;
};

}  // namespace tpusim::sim
