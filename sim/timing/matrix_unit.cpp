// The matrix units (MXUs): systolic arrays with stationary weights. An array holds one square of the right operand and
// takes the left one's rows in order, while the next square is pushed into its staging buffer. A short side is padded.
#include <cmath>
#include <numeric>

#include "isa/product_rate.hpp"
#include "sim/timing/rules.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {
namespace {

// One square of weights on one array, with its share of the rows.
struct Turn {
  int64_t depth = 0;     // its first index along the contraction
  int64_t column = 0;    // and along the result's columns
  bool is_last = false;  // for these columns
  int64_t share = 0;
  double next_row = 0;  // when its array can take one
};

class Product {
 public:
  Product(Schedule& schedule, const Instruction& instruction)
      : schedule_(schedule),
        mxu_(schedule.chip.mxu),
        left_type_(schedule.stage.type_of(instruction.operands[1])),
        right_type_(schedule.stage.type_of(instruction.operands[2])),
        left_(schedule.read(instruction.operands[1])),
        right_(schedule.read(instruction.operands[2])),
        is_transposed_(instruction.opcode == Opcode::matmul_nt),
        passes_(std::get<int64_t>(instruction.operands[3])),
        depth_(left_type_.shape[1]),
        columns_(right_type_.shape[is_transposed_ ? 0 : 1]),
        result_({left_type_.shape[0], columns_}, -1),
        cells_per_feed_(std::min<int64_t>(packing(left_type_.dtype), result_.size().rows)) {
    speedup_ = std::max(1, product_speedup(schedule.chip, left_type_.dtype, right_type_.dtype));
    schedule.totals().flops += 2 * left_type_.shape[0] * depth_ * columns_;
  }

  ReadyTimes run() {
    // When the squares do not go round evenly, several arrays take a copy of each and split its rows.
    // An array that adds up partial sums itself must take all the squares of its columns.
    const int64_t squares = cdiv(columns_, mxu_.size) * (mxu_.accumulates != 0 ? 1 : cdiv(depth_, mxu_.size) * passes_);
    const int64_t feeds = cdiv(result_.size().rows, cells_per_feed_);
    shares_ = std::min(mxu_.count / std::gcd<int64_t>(squares, mxu_.count), feeds);
    for (int64_t column = 0; column < columns_; column += mxu_.size) {
      for (int64_t depth = 0; depth < depth_; depth += mxu_.size) {
        for (int64_t copy = 0; copy < passes_ * shares_; ++copy) {
          round_.push_back(
              {depth, column, depth + mxu_.size >= depth_ && copy / shares_ + 1 == passes_, copy % shares_});
          if (std::ssize(round_) == mxu_.count) run_round();
        }
      }
    }
    run_round();
    return std::move(result_);
  }

 private:
  // As many turns as there are arrays, with their rows side by side.
  void run_round() {
    for (Turn& turn : round_) book(turn);
    for (int64_t row = 0; row < result_.size().rows; row += cells_per_feed_) {
      for (Turn& turn : round_) {
        if (row / cells_per_feed_ % shares_ == turn.share) feed(turn, row);
      }
    }
    round_.clear();
  }

  // The latest cell under `rows` x `columns` elements.
  static Cycles ready(const ReadyTimes& tile, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    const int64_t cells_down = cdiv(row + rows, sublanes) - row / sublanes;
    Cycles time = 0;
    for (int64_t across = column / lanes; across * lanes < column + columns; ++across) {
      time = std::max(time, tile.at({0, row / sublanes, across}, cells_down));
    }
    return time;
  }

  [[nodiscard]] int64_t depth_of(const Turn& turn) const { return std::min<int64_t>(mxu_.size, depth_ - turn.depth); }
  [[nodiscard]] int64_t cells_from(int64_t row) const { return std::min(cells_per_feed_, result_.size().rows - row); }
  [[nodiscard]] double cycles_per_cell() const {
    return static_cast<double>(sublanes) / (mxu_.rows_per_cycle * speedup_);
  }
  [[nodiscard]] double rows_ready(const Turn& turn, int64_t row) const {
    return static_cast<double>(ready(left_, row * sublanes, cells_from(row) * sublanes, turn.depth, depth_of(turn)));
  }

  [[nodiscard]] Demand demand_of(const Turn& turn) const {
    const int64_t deep = depth_of(turn);
    const int64_t wide = std::min<int64_t>(mxu_.size, columns_ - turn.column);
    const Cycles weights = is_transposed_ ? ready(right_, turn.column, wide, turn.depth, deep)
                                          : ready(right_, turn.depth, deep, turn.column, wide);
    const double per_row = is_transposed_ ? mxu_.transposed_push_cycles_per_row : mxu_.push_cycles_per_row;
    Demand demand{.weights_ready = static_cast<double>(schedule_.admit(weights)),
                  .push = std::ceil(static_cast<double>(round_up(deep, sublanes)) * per_row / speedup_),
                  .first_row_ready = rows_ready(turn, turn.share * cells_per_feed_)};
    for (int64_t row = turn.share * cells_per_feed_; row < result_.size().rows; row += shares_ * cells_per_feed_) {
      const double cycles = static_cast<double>(cells_from(row)) * cycles_per_cell();
      demand.feed += cycles;
      demand.earliest_end = std::max(demand.earliest_end, rows_ready(turn, row)) + cycles;
    }
    return demand;
  }

  // Takes the array that can start first.
  void book(Turn& turn) {
    const Demand demand = demand_of(turn);
    ArrayCalendar& array = *std::ranges::min_element(schedule_.arrays, {},
                                                     [&](const ArrayCalendar& one) { return one.offer(demand).start; });
    const Booking booking = array.offer(demand);
    array.book(booking);
    turn.next_row = booking.start;
    schedule_.cover(static_cast<Cycles>(booking.start - booking.push), static_cast<Cycles>(std::ceil(booking.end)));
  }

  void feed(Turn& turn, int64_t first_row) {
    turn.next_row = std::max(turn.next_row, rows_ready(turn, first_row));
    for (int64_t row = first_row; row < first_row + cells_from(first_row); ++row) {
      const auto start = static_cast<Cycles>(turn.next_row);
      schedule_.count(Resource::mxu, start, cycles_per_cell() / mxu_.count);
      turn.next_row += cycles_per_cell();
      if (turn.is_last || mxu_.accumulates == 0) collect(turn, row, start + mxu_.latency_cycles);
    }
  }

  // The array's whole width is popped, padding too. The ALUs add up partial sums.
  void collect(const Turn& turn, int64_t row, Cycles emerges) {
    for (int64_t column = turn.column / lanes; column * lanes < turn.column + mxu_.size; ++column) {
      const Cycles popped = schedule_.pop(emerges);
      if (column >= result_.size().columns) continue;
      Cycles& sum = result_[{0, row, column}];
      sum = sum < 0 ? popped : schedule_.alu(std::max(sum, popped));
    }
  }

  Schedule& schedule_;
  const Chip::Mxu& mxu_;
  const Type& left_type_;
  const Type& right_type_;
  const ReadyTimes& left_;
  const ReadyTimes& right_;
  bool is_transposed_;
  int64_t passes_;
  int64_t depth_;
  int64_t columns_;
  ReadyTimes result_;
  int64_t cells_per_feed_;
  int speedup_ = 1;
  int64_t shares_ = 1;
  std::vector<Turn> round_;
};

}  // namespace

void matrix_unit_rules(Schedule& schedule, const Instruction& instruction) {
  schedule.write(Product(schedule, instruction).run());
}

}  // namespace tpusim::sim
