// When each part of a tile is ready.
#pragma once

#include <algorithm>
#include <vector>

#include "isa/chip.hpp"
#include "isa/type.hpp"

namespace tpusim::sim {

// A cell is 8 rows of 128 columns: one vreg of 32-bit elements. A vreg of a narrower type packs several cells of a
// column.
struct Cell {
  int64_t plane = 0;
  int64_t row = 0;
  int64_t column = 0;
};

class ReadyTimes {
 public:
  ReadyTimes() = default;
  explicit ReadyTimes(const Shape& shape, Cycles when = 0) : size_(planes_of(shape)) {
    size_.rows = cdiv(size_.rows, sublanes);
    size_.columns = cdiv(size_.columns, lanes);
    times_.assign(size_.count * size_.rows * size_.columns, when);
  }

  // In cells.
  [[nodiscard]] const Planes& size() const { return size_; }
  [[nodiscard]] int64_t cells() const { return std::ssize(times_); }
  [[nodiscard]] int64_t flat(Cell cell) const {
    return (cell.plane * size_.rows + cell.row) * size_.columns + cell.column;
  }
  [[nodiscard]] Cycles& operator[](Cell cell) { return times_[flat(cell)]; }
  [[nodiscard]] Cycles latest() const { return latest(0, cells()); }
  // Of the cells from `first` up to `end`, in row-major order.
  [[nodiscard]] Cycles latest(int64_t first, int64_t end) const {
    return *std::max_element(times_.begin() + first, times_.begin() + end);
  }

  // The latest of `rows` cells down from `cell`. Past an edge the tile repeats, as broadcasting needs.
  [[nodiscard]] Cycles at(Cell cell, int64_t rows = 1) const {
    const int64_t last_row = std::min(cell.row + rows, size_.rows) - 1;
    const int64_t plane = cell.plane < size_.count ? cell.plane : cell.plane % size_.count;
    Cell inside{plane, last_row, std::min(cell.column, size_.columns - 1)};
    Cycles time = times_[flat(inside)];
    for (inside.row = cell.row; inside.row < last_row; ++inside.row) time = std::max(time, times_[flat(inside)]);
    return time;
  }

  // Sets every vreg of `rows` cells to `time_of(its first cell)`, in row-major order.
  template <typename TimeOf>
  void fill(int64_t rows, const TimeOf& time_of) {
    for (Cell cell; cell.plane < size_.count; ++cell.plane) {
      for (cell.row = 0; cell.row < size_.rows; cell.row += rows) {
        for (cell.column = 0; cell.column < size_.columns; ++cell.column) {
          const Cycles time = time_of(cell);
          for (Cell part = cell; part.row < std::min(cell.row + rows, size_.rows); ++part.row) (*this)[part] = time;
        }
      }
    }
  }

 private:
  Planes size_;
  std::vector<Cycles> times_;
};

}  // namespace tpusim::sim
