#include "studies/transformer/schedule.hpp"

#include <algorithm>
#include <tuple>

#include "sim/collective.hpp"

namespace tpusim::transformer {
namespace {

class Scheduler {
 public:
  Scheduler(const ModelJob& job, const Placement& placement) : job_(job), placement_(placement) {}

  Schedule schedule(const std::vector<Block>& step) && {
    const Block nothing;
    exchange_during(0, 1, nothing, step.front());
    for (size_t index = 0; index < step.size(); ++index) {
      const Block& block = step[index];
      const Block& before = index > 0 ? step[index - 1] : nothing;
      const Block& after = index + 1 < step.size() ? step[index + 1] : nothing;
      const double window = run(block);
      // Only the first and the last repeat have a neighbour of another kind.
      exchange_during(window, 1, before, block.repeats > 1 ? block : after);
      if (block.repeats > 2) exchange_during(window, block.repeats - 2, block, block);
      if (block.repeats > 1) exchange_during(window, 1, block, after);
    }
    return std::move(schedule_);
  }

 private:
  // Returns for how long, in one repeat, the links of the data axis are free.
  double run(const Block& block) {
    double elapsed = 0;
    double on_links = 0;
    for (auto operation = block.operations.begin(); operation != block.operations.end(); ++operation) {
      const auto* exchange = std::get_if<Exchange>(&operation->work);
      if (exchange == nullptr) {
        elapsed += add_kernel(*operation, block.repeats);
        continue;
      }
      const double cover = exchange->overlaps_next ? duration(std::get<KernelCall>(std::next(operation)->work)) : 0;
      const double microseconds = add_exchange(operation->name, "model", *exchange, block.repeats, cover);
      elapsed += std::max(microseconds - cover, 0.0);
      on_links += microseconds;
    }
    return placement_.shares_links ? elapsed - on_links : elapsed;
  }

  void exchange_during(double window, int64_t count, const Block& before, const Block& after) {
    if (after.weights) window -= add_exchange(after.name + " weights", "data", *after.weights, count, window);
    if (before.gradients) add_exchange(before.name + " gradients", "data", *before.gradients, count, window);
  }

  double duration(const KernelCall& call) {
    return static_cast<double>(call.launches) * time_kernel(job_, call).microseconds;
  }

  // This and the next add `count` of something to the schedule, and return the microseconds of one.
  double add_kernel(const Operation& operation, int64_t count) {
    const auto& call = std::get<KernelCall>(operation.work);
    TimedKernel timed = time_kernel(job_, call);
    auto entry = std::ranges::find_if(schedule_.kernels, [&](const KernelEntry& other) {
      return std::tie(other.name, other.pass, other.each.job.shape, other.each.job.params) ==
             std::tie(operation.name, operation.pass, timed.job.shape, timed.job.params);
    });
    if (entry == schedule_.kernels.end())
      entry = schedule_.kernels.insert(entry, {operation.name, operation.pass, call.stages, std::move(timed)});
    entry->count += count * call.launches;
    return static_cast<double>(call.launches) * entry->each.microseconds;
  }

  double add_exchange(const std::string& name, const std::string& axis, const Exchange& exchange, int64_t count,
                      double cover) {
    auto entry = std::ranges::find_if(schedule_.collectives, [&](const CollectiveEntry& other) {
      return other.name == name && other.collective == exchange.collective && other.bytes == exchange.bytes;
    });
    if (entry == schedule_.collectives.end()) {
      const int64_t nanoseconds = sim::simulate_collective(exchange.collective, exchange.bytes,
                                                           axis == "data" ? placement_.data : placement_.model);
      entry = schedule_.collectives.insert(
          entry, {name, axis, exchange.collective, exchange.bytes, static_cast<double>(nanoseconds) / 1e3});
    }
    const double each = entry->each_microseconds;
    entry->count += count;
    const double hidden = std::clamp(cover, 0.0, each);
    entry->exposed_microseconds += static_cast<double>(count) * (each - hidden);
    entry->hidden_microseconds += static_cast<double>(count) * hidden;
    return each;
  }

  const ModelJob& job_;
  const Placement& placement_;
  Schedule schedule_;
};

}  // namespace

double Schedule::compute_microseconds() const {
  double sum = 0;
  for (const KernelEntry& kernel : kernels) sum += kernel.microseconds();
  return sum;
}

double Schedule::exposed_microseconds() const {
  double sum = 0;
  for (const CollectiveEntry& collective : collectives) sum += collective.exposed_microseconds;
  return sum;
}

double Schedule::hidden_microseconds() const {
  double sum = 0;
  for (const CollectiveEntry& collective : collectives) sum += collective.hidden_microseconds;
  return sum;
}

Schedule schedule_step(const std::vector<Block>& step, const ModelJob& job, const Placement& placement) {
  return Scheduler(job, placement).schedule(step);
}

}  // namespace tpusim::transformer
