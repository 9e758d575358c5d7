#include "sim/timing/units/matrix_unit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "isa/product_rate.hpp"

namespace tpusim::sim {
namespace {

// The sizes of a product, and the rates at which a chip does it.
struct ProductShape {
  ProductShape(const Stage& stage, const Instruction& instruction, const Chip& chip)
      : left(stage.type_of(instruction.operands[1])),
        right(stage.type_of(instruction.operands[2])),
        is_transposed(instruction.opcode == Opcode::matmul_nt),
        passes(std::get<int64_t>(instruction.operands[3])),
        depth(left.shape[1]),
        columns(right.shape[is_transposed ? 0 : 1]),
        cells(cdiv(left.shape[0], sublanes)),
        squares(cdiv(depth, chip.mxu.size) * cdiv(columns, chip.mxu.size) * passes) {
    const Chip::Mxu& mxu = chip.mxu;
    const int speedup = std::max(1, product_speedup(chip, left.dtype, right.dtype));
    cycles_per_cell = static_cast<double>(sublanes) / (mxu.rows_per_cycle * speedup);
    push_cycles = mxu.size * (is_transposed ? mxu.transposed_push_cycles_per_row : mxu.push_cycles_per_row) / speedup;
  }

  // For how long a square takes an array, if its rows are split between `shares` of them.
  [[nodiscard]] double square_cycles(int64_t shares) const {
    return std::max(static_cast<double>(cells) * cycles_per_cell / static_cast<double>(shares), push_cycles);
  }

  const Type& left;
  const Type& right;
  bool is_transposed;
  int64_t passes;
  int64_t depth;
  int64_t columns;
  int64_t cells;  // down the left operand
  int64_t squares;
  double cycles_per_cell = 0;
  double push_cycles = 0;  // for a whole square
};

// One square of weights on one array, with its share of the rows.
struct Turn {
  int64_t depth = 0;     // its first index along the contraction
  int64_t column = 0;    // and along the result's columns
  bool is_last = false;  // for these columns
  int64_t share = 0;
  int64_t shares = 1;
  MatrixUnit::Array* array = nullptr;
  OpId last_push = no_op;  // until the first feed
  int32_t last_push_cycles = 0;
};

// The whole cycles that pass when a clock of fractions moves on.
int32_t advance(double& clock, double cycles) {
  const double before = std::ceil(clock);
  clock += cycles;
  return static_cast<int32_t>(std::ceil(clock) - before);
}

class Product {
 public:
  Product(Expansion& expansion, const Instruction& instruction)
      : expansion_(expansion),
        graph_(expansion.graph),
        mxu_(expansion.chip.mxu),
        shape_(expansion.stage, instruction, expansion.chip),
        left_(expansion.read(instruction.operands[1])),
        right_(expansion.read(instruction.operands[2])),
        result_({shape_.left.shape[0], shape_.columns}),
        cells_per_feed_(packing(shape_.left.dtype)) {}

  Vregs run(std::span<MatrixUnit::Array> arrays, double fair_share) {
    for (int64_t column = 0; column < shape_.columns; column += mxu_.size) {
      for (int64_t depth = 0; depth < shape_.depth; depth += mxu_.size) {
        for (int64_t pass = 1; pass <= shape_.passes; ++pass) {
          deal({depth, column, depth + mxu_.size >= shape_.depth && pass == shape_.passes}, arrays, fair_share);
        }
      }
    }
    run_round();
    return std::move(result_);
  }

 private:
  void deal(Turn turn, std::span<MatrixUnit::Array> arrays, double fair_share) {
    const auto idlest = [&] { return &*std::ranges::min_element(arrays, {}, &MatrixUnit::Array::work); };
    // Each copy costs a push, so a small excess is not worth a split.
    const int64_t most = std::min<int64_t>(mxu_.count, cdiv(shape_.cells, cells_per_feed_));
    while (turn.shares < most &&
           idlest()->work + shape_.square_cycles(turn.shares) > fair_share + shape_.push_cycles / 2)
      ++turn.shares;
    for (; turn.share < turn.shares; ++turn.share) {
      turn.array = idlest();
      turn.array->work += shape_.square_cycles(turn.shares);
      if (std::ranges::count(round_, turn.array, &Turn::array) > 0) run_round();
      round_.push_back(turn);
    }
  }

  // Turns on different arrays, with their rows side by side.
  void run_round() {
    for (Turn& turn : round_) push_weights(turn);
    for (int64_t row = 0; row < shape_.cells; row += cells_per_feed_) {
      for (Turn& turn : round_) {
        if (row / cells_per_feed_ % turn.shares == turn.share) feed(turn, row);
      }
    }
    round_.clear();
  }

  // The vregs of one row of cells that lie under the array, from a column on.
  void read_across(const Vregs& tile, int64_t row, int64_t column) {
    const int64_t end = std::min(cdiv(column + mxu_.size, lanes), tile.size().columns);
    for (int64_t across = column / lanes; across < end; ++across) graph_.read(tile.at({0, row, across}));
  }

  void push_weights(Turn& turn) {
    const auto [first_row, first_column] =
        shape_.is_transposed ? std::pair(turn.column, turn.depth) : std::pair(turn.depth, turn.column);
    const int64_t rows_per_push = sublanes * packing(shape_.right.dtype);
    turn.last_push = turn.array->latch;
    double clock = 0;
    for (int64_t row = 0; row < mxu_.size; row += rows_per_push) {
      graph_.follow(turn.last_push, turn.last_push_cycles);
      if (first_row + row < shape_.right.shape[0]) read_across(right_, (first_row + row) / sublanes, first_column);
      turn.last_push = expansion_.add({.resource = Resource::mxu});
      const auto rows = static_cast<double>(std::min(rows_per_push, mxu_.size - row));
      turn.last_push_cycles = advance(clock, shape_.push_cycles * rows / mxu_.size);
    }
  }

  void feed(Turn& turn, int64_t first_row) {
    MatrixUnit::Array& array = *turn.array;
    const int64_t cells = std::min(cells_per_feed_, shape_.cells - first_row);
    const double cycles = static_cast<double>(cells) * shape_.cycles_per_cell;
    graph_.follow(array.last_feed, array.last_feed_cycles);
    graph_.follow(turn.last_push, turn.last_push_cycles);
    read_across(left_, first_row, turn.depth);
    array.last_feed = expansion_.add(
        {.resource = Resource::mxu, .purpose = Purpose::stream, .work = static_cast<float>(cycles / mxu_.count)});
    array.last_feed_cycles = advance(array.feed_clock, cycles);
    if (std::exchange(turn.last_push, no_op) != no_op) array.latch = array.last_feed;
    if (!turn.is_last && mxu_.accumulates != 0) return;
    for (int64_t cell = 0; cell < cells; ++cell) {
      const auto behind = static_cast<int32_t>(static_cast<double>(cell) * shape_.cycles_per_cell);
      collect(turn, first_row + cell, mxu_.latency_cycles + behind);
    }
  }

  void collect(const Turn& turn, int64_t row, int32_t delay) {
    for (int64_t column = turn.column / lanes; column * lanes < turn.column + mxu_.size; ++column) {
      if (column >= result_.size().columns && mxu_.accumulates != 0) break;
      const OpId popped = expansion_.pop(turn.array->last_feed, delay, Purpose::stream);
      if (column >= result_.size().columns) continue;
      OpId& sum = result_[{0, row, column}];
      if (sum == no_op) {
        sum = popped;
        continue;
      }
      graph_.read(sum);
      graph_.read(popped);
      sum = expansion_.add({.resource = Resource::alu,
                            .purpose = Purpose::stream,
                            .writes_vreg = true,
                            .latency = expansion_.chip.vpu.latency_cycles});
    }
  }

  Expansion& expansion_;
  Graph& graph_;
  const Chip::Mxu& mxu_;
  ProductShape shape_;
  const Vregs& left_;
  const Vregs& right_;
  Vregs result_;
  int64_t cells_per_feed_;
  std::vector<Turn> round_;
};

}  // namespace

MatrixUnit::MatrixUnit(Expansion& expansion, Region region) : expansion_(expansion), arrays_(expansion.chip.mxu.count) {
  for (const Instruction& instruction :
       std::span(expansion.stage.code).subspan(region.first, region.end - region.first)) {
    if (info(instruction.opcode).cost != Cost::product) continue;
    const ProductShape shape(expansion.stage, instruction, expansion.chip);
    fair_share_ += static_cast<double>(shape.squares) * shape.square_cycles(1) / expansion.chip.mxu.count;
    flops_ += 2 * shape.left.shape[0] * shape.depth * shape.columns;
  }
}

void MatrixUnit::multiply(const Instruction& instruction) {
  expansion_.write(Product(expansion_, instruction).run(arrays_, fair_share_));
}

}  // namespace tpusim::sim
