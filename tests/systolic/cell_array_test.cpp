// An executable of its own, since a process can elaborate only one SystemC model.
#include "systolic/cell_array.hpp"

#include <map>
#include <random>

#include "harness/catch.hpp"
#include "sim/timing/schedule.hpp"

extern "C" int sc_main(int /*argc*/, char* /*argv*/[]) { return 0; }  // NOLINT(*-avoid-c-arrays)

namespace tpusim::testing {
namespace {

// Reads as zero beyond its edges, which pads it to the array.
struct Matrix {
  int rows = 0;
  int columns = 0;
  std::vector<int> values = std::vector<int>(static_cast<size_t>(rows) * columns);

  [[nodiscard]] int at(int row, int column) const {
    return row < rows && column < columns ? values[row * columns + column] : 0;
  }
  [[nodiscard]] std::vector<int> piece(int row, int first_column, int size) const {
    std::vector<int> elements(size);
    for (int i = 0; i < size; ++i) elements[i] = at(row, first_column + i);
    return elements;
  }
};

struct Square {
  int depth = 0;
  int column = 0;
};

// Pushes the next square whenever the staging registers are free, and feeds rows whenever their square is in.
// A square goes in whole, and rows in whole vregs of 8. Returns the cycles until the last sum is out.
int multiply(CellArray& array, const Matrix& a, const Matrix& b, Matrix& product) {
  const int size = array.size();
  std::vector<Square> squares;
  for (int column = 0; column < b.columns; column += size) {
    for (int depth = 0; depth < b.rows; depth += size) squares.push_back({depth, column});
  }
  size_t pushed = 0;
  size_t latched = 0;
  size_t fed = 0;
  int weight_row = 0;
  int row = 0;
  std::map<int, std::pair<int, int>> due;  // by cycle: the row and first column of the sums that come out then
  int cycle = 0;
  for (; fed < squares.size() || !due.empty(); ++cycle) {
    ArrayInput input;
    if (fed < pushed) {
      input.activations = a.piece(row, squares[fed].depth, size);
      input.latch = row == 0;
      latched = fed + 1;
      due[cycle + 2 * (size - 1)] = {row, squares[fed].column};
      if (++row == round_up(a.rows, 8)) std::tie(row, fed) = std::pair(0, fed + 1);
    }
    if (pushed == latched && pushed < squares.size()) {
      const Square& square = squares[pushed];
      input.weights = b.piece(square.depth + weight_row, square.column, size);
      input.weight_row = weight_row;
      if (++weight_row == size) std::tie(weight_row, pushed) = std::pair(0, pushed + 1);
    }
    const std::vector<int> sums = array.tick(input);
    if (const auto out = due.extract(cycle)) {
      const auto [r, first] = out.mapped();
      for (int i = 0; i < size && first + i < b.columns && r < a.rows; ++i)
        product.values[r * b.columns + first + i] += sums[i];
    }
  }
  return cycle;
}

Cycles scheduled_cycles(int size, int m, int k, int n) {
  Chip chip;
  // The last of a vreg's 8 rows enters 7 cycles after the first, and then crosses the array both ways.
  chip.mxu = {.count = 1,
              .size = size,
              .rows_per_cycle = 1,
              .push_cycles_per_row = 1,
              .latency_cycles = 7 + 2 * (size - 1),
              .accumulates = 1};
  chip.vpu = {.slots = 4, .slot_efficiency = 1, .latency_cycles = 1, .registers = 4096, .pop_slots = 2};
  chip.eup.cycles_per_vreg = chip.xlu.reduce_cycles_per_vreg = 1;
  chip.xlu.count = chip.scalar.slots = chip.vmem.load_slots = chip.vmem.store_slots = 1;
  chip.schedule.window = 1 << 20;
  chip.vmem.capacity_mib = 1;
  const Stage stage{.tile_types = {{DType::f32, {m, n}}, {DType::f32, {m, k}}, {DType::f32, {k, n}}},
                    .code = {{Opcode::matmul, {TileRegister{0}, TileRegister{1}, TileRegister{2}, int64_t{1}}}}};
  const Cycles cycles = sim::schedule_program({.stages = {stage}}, chip).regions[0][0].length;
  // An array this narrow fills only part of a vreg, and the ALUs join the parts. That is not the array's time.
  return cycles - (n > size ? chip.vpu.latency_cycles : 0);
}

TEST_CASE("an array of single cells multiplies correctly, in the cycles that the matrix unit's rules give") {
  CellArray small("small", 8);
  CellArray large("large", 16);
  std::mt19937 random(1);
  const auto draw = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  for (int trial = 0; trial < 80; ++trial) {
    CellArray& array = trial % 2 == 0 ? small : large;
    Matrix a{draw(1, 40), draw(1, 3 * array.size())};
    Matrix b{a.columns, draw(1, 3 * array.size())};
    for (Matrix* matrix : {&a, &b}) std::ranges::generate(matrix->values, [&] { return draw(-9, 9); });
    Matrix expected{a.rows, b.columns};
    for (int i = 0; i < a.rows * b.columns; ++i) {
      for (int k = 0; k < a.columns; ++k) expected.values[i] += a.at(i / b.columns, k) * b.at(k, i % b.columns);
    }
    CAPTURE(array.size(), a.rows, a.columns, b.columns);
    Matrix product{a.rows, b.columns};
    const int cycles = multiply(array, a, b, product);
    CHECK(product.values == expected.values);
    CHECK(scheduled_cycles(array.size(), a.rows, a.columns, b.columns) == cycles);
  }
}

}  // namespace
}  // namespace tpusim::testing
