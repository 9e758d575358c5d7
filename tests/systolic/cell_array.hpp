// A systolic array of single cells, simulated clock edge by clock edge. The matrix unit's rules are checked against it.
#pragma once

#include <deque>
#include <systemc>
#include <utility>
#include <vector>

namespace tpusim::testing {

// Activations move right and partial sums move down, one cell a cycle. The weight stays. The next weight waits in a
// staging register, until a flag that travels with the activations latches it.
struct ArrayCell : sc_core::sc_module {
  sc_core::sc_in<bool> clock;
  sc_core::sc_in<int> activation_in;
  sc_core::sc_in<bool> latch_in;
  sc_core::sc_in<int> sum_in;
  sc_core::sc_in<int> pushed_weight;
  sc_core::sc_in<int> pushed_row;
  sc_core::sc_signal<int> activation;
  sc_core::sc_signal<bool> latch;
  sc_core::sc_signal<int> sum;
  int row = 0;
  int weight = 0;
  int staged = 0;

  SC_CTOR(ArrayCell) {
    SC_METHOD(on_edge);
    sensitive << clock.pos();
    dont_initialize();
  }

  void on_edge() {
    if (latch_in.read()) weight = std::exchange(staged, 0);
    if (pushed_row.read() == row) staged = pushed_weight.read();
    sum.write(sum_in.read() + activation_in.read() * weight);
    activation.write(activation_in.read());
    latch.write(latch_in.read());
  }
};

// What enters the array in one cycle, before it is skewed.
struct ArrayInput {
  std::vector<int> activations;  // empty for none
  bool latch = false;
  std::vector<int> weights;
  int weight_row = -1;
};

class CellArray : public sc_core::sc_module {
 public:
  CellArray(const sc_core::sc_module_name& name, int size)
      : sc_module(name),
        size_(size),
        cells_("cell", static_cast<size_t>(size) * size),
        activations_("activations", size),
        latches_("latches", size),
        weights_("weights", size),
        weight_rows_("weight_rows", size),
        inputs_(size),
        outputs_(size, std::vector<int>(size)) {
    for (int row = 0; row < size; ++row) {
      for (int column = 0; column < size; ++column) {
        ArrayCell& cell = at(row, column);
        cell.row = row;
        cell.clock(clock_);
        cell.activation_in(column == 0 ? activations_[row] : at(row, column - 1).activation);
        cell.latch_in(column == 0 ? latches_[row] : at(row, column - 1).latch);
        cell.sum_in(row == 0 ? zero_ : at(row - 1, column).sum);
        cell.pushed_weight(weights_[column]);
        cell.pushed_row(weight_rows_[column]);
      }
    }
  }

  [[nodiscard]] int size() const { return size_; }

  // One cycle. Row or column i gets its input i cycles late, and the sums are lined up again on the way out.
  std::vector<int> tick(const ArrayInput& input) {
    inputs_.pop_back();
    inputs_.push_front(input);
    for (int i = 0; i < size_; ++i) {
      const ArrayInput& late = inputs_[i];
      activations_[i].write(late.activations.empty() ? 0 : late.activations[i]);
      latches_[i].write(late.latch);
      weights_[i].write(late.weights.empty() ? 0 : late.weights[i]);
      weight_rows_[i].write(late.weight_row);
    }
    for (const bool level : {false, true}) {
      clock_.write(level);
      sc_core::sc_start(1, sc_core::SC_NS);
    }
    outputs_.pop_front();
    outputs_.emplace_back();
    std::vector<int> lined_up;
    for (int column = 0; column < size_; ++column) outputs_.back().push_back(at(size_ - 1, column).sum.read());
    for (int column = 0; column < size_; ++column) lined_up.push_back(outputs_[column][column]);
    return lined_up;
  }

 private:
  ArrayCell& at(int row, int column) { return cells_[row * size_ + column]; }

  int size_;
  sc_core::sc_signal<bool> clock_;
  sc_core::sc_signal<int> zero_;
  sc_core::sc_vector<ArrayCell> cells_;
  sc_core::sc_vector<sc_core::sc_signal<int>> activations_;
  sc_core::sc_vector<sc_core::sc_signal<bool>> latches_;
  sc_core::sc_vector<sc_core::sc_signal<int>> weights_;
  sc_core::sc_vector<sc_core::sc_signal<int>> weight_rows_;
  std::deque<ArrayInput> inputs_;
  std::deque<std::vector<int>> outputs_;
};

}  // namespace tpusim::testing
