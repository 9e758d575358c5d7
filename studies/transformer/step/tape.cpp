#include "studies/transformer/step/tape.hpp"

#include <algorithm>
#include <set>

namespace tpusim::transformer {
namespace {

// Weights depend on nothing, so they are all asked for when the block starts, in the order that it needs them.
void hoist_weights(Block& block) {
  const auto urgency = [&](const Operation& operation) {
    if (!std::holds_alternative<Exchange>(operation.work) || !operation.reads.empty()) return block.operations.size();
    const auto reader = std::ranges::find_if(block.operations, [&](const Operation& other) {
      return std::ranges::find(other.reads, operation.writes.front()) != other.reads.end();
    });
    return static_cast<size_t>(reader - block.operations.begin());
  };
  std::vector<Operation> sorted = block.operations;
  std::ranges::stable_sort(sorted, {}, urgency);
  block.operations = std::move(sorted);
}

}  // namespace

ArrayId Tape::array(double bytes, Array::Use use) {
  arrays_.push_back({bytes, use});
  arrays_.push_back({bytes, use == Array::Use::weights ? Array::Use::weight_gradient : use});
  return arrays_.size() - 2;
}

ArrayId Tape::named(ArrayId array, Activation name) {
  names_[array] = name;
  return array;
}

void Tape::forward(Operation operation, std::optional<KernelCall> again) {
  operation.pass = "forward";
  forward_.push_back(operation);
  operation.pass = "recompute";
  if (again) operation.work = std::move(*again);
  recomputed_.push_back(std::move(operation));
}

void Tape::backward(std::vector<Operation> operations) {
  for (Operation& operation : operations) {
    if (operation.pass.empty()) operation.pass = "backward";
  }
  backward_.insert(backward_.begin(), operations.begin(), operations.end());
}

Block Tape::forward_block(int64_t repeats) const {
  Block block{repeats, arrays_, forward_};
  hoist_weights(block);
  return block;
}

Block Tape::round_trip() const {
  Block block = forward_block();
  block.operations.insert(block.operations.end(), backward_.begin(), backward_.end());
  return block;
}

std::optional<Home> Tape::home_of(ArrayId array, const Remat& remat) const {
  const bool is_gradient = array % 2 == 1;
  if (is_gradient || arrays_[array].use != Array::Use::activation) return std::nullopt;
  if (!remat.recomputes) return Home::hbm;
  if (!names_.contains(array) || !remat.saved.contains(names_.at(array))) return std::nullopt;
  return remat.saved.at(names_.at(array));
}

std::pair<Block, Block> Tape::passes(int64_t repeats, const Remat& remat) const {
  Block there = forward_block(repeats);
  Block back{repeats, arrays_, backward_};
  std::set<ArrayId> needed;
  for (const Operation& operation : backward_) needed.insert(operation.reads.begin(), operation.reads.end());
  for (auto operation = recomputed_.rbegin(); operation != recomputed_.rend(); ++operation) {
    const auto is_missing = [&](ArrayId array) { return needed.contains(array) && !home_of(array, remat); };
    if (std::ranges::none_of(operation->writes, is_missing)) continue;
    needed.insert(operation->reads.begin(), operation->reads.end());
    back.operations.insert(back.operations.begin(), *operation);
  }
  hoist_weights(back);

  for (const ArrayId array : needed) {
    const std::optional<Home> home = home_of(array, remat);
    if (home == Home::host) there.offloaded_bytes += arrays_[array].bytes;
    if (home != Home::hbm) continue;
    there.kept_bytes += arrays_[array].bytes;
    there.arrays[array].bytes = back.arrays[array].bytes = 0;
  }
  back.reloaded_bytes = there.offloaded_bytes;
  return {std::move(there), std::move(back)};
}

}  // namespace tpusim::transformer
