#include "studies/transformer/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "sim/collective.hpp"

namespace tpusim::transformer {
namespace {

// In microseconds from the start of a block.
struct Span {
  double start = 0;
  double end = 0;
};

struct Transfer {
  Span span;
  size_t entry = 0;  // among the schedule's collectives
  bool moves_weights = false;
  double fetched_ahead = 0;  // what later products save, by fetching their weights while they wait for it
};

// Removes the span from the gaps, and returns how much of them it covered.
double take_from(std::vector<Span>& gaps, const Span& span) {
  double taken = 0;
  std::vector<Span> rest;
  for (const Span& gap : gaps) {
    taken += std::max(std::min(gap.end, span.end) - std::max(gap.start, span.start), 0.0);
    if (gap.start < span.start) rest.push_back({gap.start, std::min(gap.end, span.start)});
    if (gap.end > span.end) rest.push_back({std::max(gap.start, span.end), gap.end});
  }
  gaps = std::move(rest);
  return taken;
}

// One repeat of a block, as far as it is scheduled.
class Timeline {
 public:
  explicit Timeline(const Block& block) : computed_(block.arrays.size()), carriers_(block.arrays.size()) {}

  void add_kernel(const Operation& operation, double microseconds) {
    wait_until(ready(operation));
    now_ += microseconds;
    for (const ArrayId array : operation.writes) computed_[array] = now_;
  }

  // With `holds_up_weights`, it takes links that weights are crossing, and they wait.
  void add_transfer(const Operation& operation, size_t entry, double microseconds, bool holds_up_weights) {
    const bool moves_weights = std::get<Exchange>(operation.work).moves_weights;
    double start = ready(operation);
    for (const Transfer& other : transfers_) {
      if (other.moves_weights == moves_weights) start = std::max(start, other.span.end);
    }
    for (Transfer& other : transfers_) {
      if (!holds_up_weights || !other.moves_weights || other.span.end <= start) continue;
      if (other.span.start >= start) other.span.start += microseconds;
      other.span.end += microseconds;
    }
    for (const ArrayId array : operation.writes) carriers_[array] = transfers_.size();
    transfers_.push_back({{start, start + microseconds}, entry, moves_weights});
  }

  // The last kernel would wait this much less for HBM if its weights were fetched during the last collective.
  void fetch_ahead(double microseconds) {
    Transfer* last = last_of_activations();
    (last == nullptr ? fetched_before_block_ : last->fetched_ahead) += microseconds;
  }

  // Returns the block's time. A wait is put down to activations first, if weights were moving too.
  double finish(std::vector<CollectiveEntry>& entries, int64_t repeats, double most_fetched_ahead) && {
    if (repeats > 1) fetch_ahead(fetched_before_block_);  // for the next layer
    for (const Transfer& transfer : transfers_) wait_until(transfer.span.end);
    std::ranges::stable_sort(transfers_, {}, &Transfer::moves_weights);
    for (const Transfer& transfer : transfers_) {
      const double wait = take_from(gaps_, transfer.span);
      const double saved = std::min({wait, transfer.fetched_ahead, most_fetched_ahead});
      entries[transfer.entry].add(repeats, wait - saved);
      now_ -= saved;
    }
    return now_;
  }

 private:
  Transfer* last_of_activations() {
    const auto last =
        std::find_if(transfers_.rbegin(), transfers_.rend(), [](const Transfer& one) { return !one.moves_weights; });
    return last == transfers_.rend() ? nullptr : &*last;
  }

  [[nodiscard]] double ready(const Operation& operation) const {
    double time = 0;
    for (const ArrayId array : operation.reads)
      time = std::max({time, computed_[array], carriers_[array] ? transfers_[*carriers_[array]].span.end : 0});
    return time;
  }

  void wait_until(double time) {
    if (time <= now_) return;
    gaps_.push_back({now_, time});
    now_ = time;
  }

  double now_ = 0;
  double fetched_before_block_ = 0;
  std::vector<double> computed_;                 // by array: when a kernel last wrote it
  std::vector<std::optional<size_t>> carriers_;  // and the transfer that last did
  std::vector<Transfer> transfers_;
  std::vector<Span> gaps_;  // in which no kernel runs
};

class Scheduler {
 public:
  Scheduler(const ModelJob& job, const Placement& placement) : job_(job), placement_(placement) {}

  Schedule schedule(const std::vector<Block>& step) && {
    for (const Block& block : step) {
      const double microseconds = run(block);
      cross_host_link("offload", block.offloaded_bytes, block.repeats, microseconds);
      cross_host_link("reload", block.reloaded_bytes, block.repeats, microseconds);
    }
    return std::move(schedule_);
  }

 private:
  double run(const Block& block) {
    Timeline timeline(block);
    for (const Operation& operation : block.operations) {
      if (const auto* exchange = std::get_if<Exchange>(&operation.work)) {
        const size_t entry = entry_of(operation.name, *exchange);
        const bool takes_data_links = placement_.shares_links || (job_.trains() && exchange->along == Along::expert);
        timeline.add_transfer(operation, entry, schedule_.collectives[entry].each_microseconds,
                              takes_data_links && !exchange->moves_weights);
      } else {
        const auto& call = std::get<KernelCall>(operation.work);
        const TimedKernel& each = count_kernel(operation, block.repeats);
        timeline.add_kernel(operation, static_cast<double>(call.launches) * each.microseconds);
        if (is_fetched_ahead(call)) timeline.fetch_ahead(each.waiting_microseconds);
      }
    }
    const Chip& chip = job_.chip.figures;
    const double to_fill_half_of_vmem =
        static_cast<double>(chip.cores * chip.vmem_bytes()) / 2 / chip.hbm.bandwidth_gb_per_s / 1e3;
    return std::move(timeline).finish(schedule_.collectives, block.repeats, to_fill_half_of_vmem);
  }

  // In decode a product mostly waits for its weights, and XLA copies those of its own products to VMEM ahead of time.
  // Which experts are needed is not known until too late.
  [[nodiscard]] bool is_fetched_ahead(const KernelCall& call) const {
    return job_.mode == Mode::decode && call.kernel == "matmul";
  }

  // A layer's activations cross while a neighbouring layer runs.
  void cross_host_link(const std::string& way, double bytes, int64_t count, double cover) {
    if (bytes == 0) return;
    const double microseconds = bytes / job_.chip.figures.host.link_gb_per_s / 1e3;
    const size_t entry = find_or_add({"activations", "host", way, std::llround(bytes)}, [&] { return microseconds; });
    schedule_.collectives[entry].add(count, std::max(microseconds - cover, 0.0));
  }

  // Adds `count` of it to the schedule, and returns one launch.
  const TimedKernel& count_kernel(const Operation& operation, int64_t count) {
    const auto& call = std::get<KernelCall>(operation.work);
    TimedKernel timed = time_kernel(job_, call);
    auto entry = std::ranges::find_if(schedule_.kernels, [&](const KernelEntry& other) {
      return std::tie(other.name, other.pass, other.library_kernel, other.each.job.shape, other.each.job.params) ==
             std::tie(operation.name, operation.pass, call.kernel, timed.job.shape, timed.job.params);
    });
    if (entry == schedule_.kernels.end())
      entry = schedule_.kernels.insert(entry, {operation.name, operation.pass, call.kernel, std::move(timed)});
    entry->count += count * call.launches;
    return entry->each;
  }

  size_t entry_of(const std::string& name, const Exchange& exchange) {
    const std::array<std::pair<const char*, const std::vector<sim::Axis>*>, 4> by_along{
        {{"data", &placement_.data},
         {"model", &placement_.model},
         {"expert", &placement_.expert},
         {job_.trains() ? "data" : "model", &placement_.beside_experts}}};
    const auto& axis = by_along.at(static_cast<size_t>(exchange.along));
    const int64_t bytes = std::llround(exchange.bytes);
    return find_or_add({name, axis.first, std::string(sim::name(exchange.collective)), bytes}, [&] {
      // No chip may write into a neighbour before it hears that the neighbour is ready.
      const double handshake = std::ranges::max(*axis.second, {}, &sim::Axis::hop_ns).hop_ns;
      return (handshake + static_cast<double>(sim::simulate_collective(exchange.collective, bytes, *axis.second))) /
             1e3;
    });
  }

  size_t find_or_add(CollectiveEntry wanted, const std::function<double()>& microseconds) {
    const auto key = [](const CollectiveEntry& entry) {
      return std::tie(entry.name, entry.axis, entry.collective, entry.bytes);
    };
    std::vector<CollectiveEntry>& entries = schedule_.collectives;
    const auto is_wanted = [&](const CollectiveEntry& entry) { return key(entry) == key(wanted); };
    const size_t index = std::ranges::find_if(entries, is_wanted) - entries.begin();
    if (index < entries.size()) return index;
    wanted.each_microseconds = microseconds();
    entries.push_back(std::move(wanted));
    return index;
  }

  const ModelJob& job_;
  const Placement& placement_;
  Schedule schedule_;
};

}  // namespace

void CollectiveEntry::add(int64_t more, double exposed) {
  count += more;
  exposed_microseconds += static_cast<double>(more) * exposed;
  // The two come from different sums of times, whose rounding must not show as a hidden part.
  const double hidden = each_microseconds - exposed;
  if (hidden > 1e-6) hidden_microseconds += static_cast<double>(more) * hidden;
}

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
