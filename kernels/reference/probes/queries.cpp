// Among thousands of random keys, one more or less changes nothing. So queries are aimed at the keys that matter.
//
// One channel of every key is made the same. A query's value in that channel then moves all its logits together.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "kernels/reference/probes/probes.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

// The visible keys that a query is aimed at.
enum class Aim : uint8_t {
  none,
  edges,           // the first and the last
  edges_and_seam,  // also two where one page or block may end and the next begin
  first_alone,     // so that rounding its extreme logits changes no weight
  last_alone,
  past_the_cap,  // two whose logits only a soft cap makes alike
};

struct QueryKind {
  Aim aim = Aim::none;
  double shift = 0;   // of all its logits
  double spread = 1;  // of the logits of the other keys
};

// How far one key must lead to take nearly all the weight.
constexpr double sole_logit = 20;

constexpr auto query_kinds = std::to_array<QueryKind>({
    {Aim::edges},
    {.spread = 0.25},
    {Aim::past_the_cap},
    {Aim::last_alone, extreme_logit},
    {Aim::edges, low_logit},
    {Aim::edges_and_seam},
    {Aim::first_alone, -extreme_logit - sole_logit},
    {},
    {Aim::edges_and_seam},
});

// With fewer channels, aiming at one key aims at most others too.
constexpr int64_t fewest_channels = 8;

int64_t shared_channel(int64_t head_dim) { return (head_dim / 2) + 1; }

// Returns whether the keys could be changed.
bool share_a_channel(Probe& probe) {
  for (const char* name : {"k", "k_pages", "kv_pages", "latent_pages"}) {
    const bool holds_values_too = std::string_view(name) == "kv_pages";
    if (!probe.may_change(name)) continue;
    std::vector<double> first_key(probe.columns_of(name));
    read(probe.arguments().tensor(name, Shape(std::string_view(name) == "latent_pages" ? 3 : 4, any)), 0, first_key);
    const double value = 4 * std::sqrt(dot(first_key, first_key) / static_cast<double>(first_key.size()));
    probe.change_rows(name, [&](int64_t index, std::span<double> key) {
      if (!holds_values_too || index % 2 == 0) key[shared_channel(std::ssize(key))] = value;
    });
    return true;
  }
  return false;
}

// Makes the queries of one head. The arguments of its constructor must outlive it.
class Aimer {
 public:
  Aimer(const Probe& probe, const Head& head, const Scoring& scoring, bool has_shared_channel)
      : probe_(probe), head_(head), scoring_(scoring) {
    if (has_shared_channel) channel_ = shared_channel(head.k.columns());
    double total = 0;
    for (int64_t key = 0; key < head.k.rows(); ++key) total += size_of(head.k.row(key));
    key_size_ = total / static_cast<double>(head.k.rows());
  }

  [[nodiscard]] std::vector<double> query(int64_t row, const QueryKind& kind) const {
    std::vector<double> q(head_.q.row(row).begin(), head_.q.row(row).end());
    const double logit_spread =
        std::abs(scoring_.scale) * std::sqrt(size_of(q) * key_size_ / static_cast<double>(q.size()));
    if (!std::isnormal(logit_spread)) return q;
    for (double& value : q) value *= kind.spread / logit_spread;
    if (channel_) q[*channel_] = 0;

    // Aiming at one key moves the others' logits a little, which a second round corrects.
    const std::vector<Target> aims = targets(row, kind);
    for (int round = 0; round < 2; ++round) {
      for (const Target& target : aims) aim(q, target);
    }
    const double shared = channel_ ? head_.k.row(0)[*channel_] : 0;
    if (channel_ && std::isnormal(shared)) q[*channel_] = kind.shift / (scoring_.scale * shared);
    return q;
  }

 private:
  struct Target {
    int64_t key;
    double logit;
  };

  // The sum of squares, without the shared channel.
  [[nodiscard]] double size_of(std::span<const double> row) const {
    return dot(row, row) - (channel_ ? square(row[*channel_]) : 0);
  }

  [[nodiscard]] Keys visible_keys(int64_t row) const {
    Keys keys = keys_in_reach(head_, scoring_, row, row);
    const auto is_hidden = [&](int64_t key) {
      return !head_.q_segments.empty() && head_.kv_segments[key] != head_.q_segments[row];
    };
    for (; keys.count > 0 && is_hidden(keys.first); --keys.count) ++keys.first;
    while (keys.count > 0 && is_hidden(keys.first + keys.count - 1)) --keys.count;
    return keys;
  }

  [[nodiscard]] std::vector<Target> targets(int64_t row, const QueryKind& kind) const {
    const auto [first, count] = visible_keys(row);
    const int64_t last = first + count - 1;
    if (count == 0) return {};
    const bool is_capped = kind.aim == Aim::past_the_cap && scoring_.soft_cap;
    const bool is_alone = kind.aim == Aim::first_alone || kind.aim == Aim::last_alone;
    const double logit = is_capped ? 4 * *scoring_.soft_cap : (is_alone ? sole_logit : peak_logit * kind.spread);

    // Hidden keys change no right result, so every query is aimed at the nearest ones.
    std::vector<Target> all{{first - 1, logit}, {last + 1, logit}};
    if (kind.aim == Aim::none) return all;
    if (kind.aim != Aim::last_alone) all.push_back({first, is_capped ? 0.75 * logit : logit});
    if (kind.aim != Aim::first_alone) all.push_back({last, logit});
    if (kind.aim == Aim::edges_and_seam) {
      const int64_t block = int64_t{8} << probe_.pick(8, 2 * head_.rows[row]);
      const int64_t seam = (first + probe_.pick(count, (2 * head_.rows[row]) + 1)) / block * block;
      for (const int64_t key : {seam - 1, seam}) all.push_back({key, peak_logit});
    }
    return all;
  }

  // Moves q along a key until their logit is the target's.
  void aim(std::span<double> q, const Target& target) const {
    const bool is_stale = target.key == head_.k.rows() && head_.stale_key.rows() > 0;
    if (!is_stale && (target.key < 0 || target.key >= head_.k.rows())) return;
    const std::span<const double> key = is_stale ? head_.stale_key.row(0) : head_.k.row(target.key);
    const double size = size_of(key);
    if (!std::isfinite(size) || size < key_size_ / 8) return;
    const double distance = ((target.logit / scoring_.scale) - dot(q, key)) / size;
    for (size_t channel = 0; channel < q.size(); ++channel) q[channel] += distance * key[channel];
    if (channel_) q[*channel_] = 0;
  }

  const Probe& probe_;
  const Head& head_;
  const Scoring& scoring_;
  std::optional<int64_t> channel_;
  double key_size_ = 0;
};

// A row with extreme logits has a large rounding error. In the gradients of K and V, which sum over the rows, it would
// drown the others.
void quieten_gradient(Probe& probe, int64_t row, const QueryKind& kind, const Shape& out_shape) {
  if (kind.aim == Aim::none || !probe.may_change("d_out")) return;
  Matrix d_out = read_matrix(probe.arguments().tensor("d_out", out_shape), row * out_shape.back(), 1, out_shape.back());
  for (double& value : d_out.values()) value /= kind.shift == 0 && kind.aim != Aim::past_the_cap ? 16 : 1024;
  probe.store_row("d_out", row, d_out.values());
}

}  // namespace

void probe_attention(Probe& probe, Layout layout) {
  const Heads heads = layout(probe.arguments());
  if (!probe.may_change("q") || heads.scoring.scale == 0) return;
  probe.change_rows("bias", [&](int64_t /*index*/, std::span<double> row) {
    for (double& value : row) value /= std::abs(heads.scoring.scale);
  });
  const bool can_aim = probe.columns_of("q") >= fewest_channels;
  const bool has_shared_channel = can_aim && share_a_channel(probe);

  heads.for_each([&](const Head& head) {
    const Aimer aimer(probe, head, heads.scoring, has_shared_channel);
    // A decode has few rows in a head, so the kinds go on from one head to the next. Longer heads each start one later.
    const int64_t start = head.q.rows() < std::ssize(query_kinds) ? head.number * head.q.rows() : head.number;
    for_each_row(head.q.rows(), head.q.columns(), [&](int64_t row) {
      const QueryKind kind = can_aim ? query_kinds[(start + row) % query_kinds.size()] : QueryKind();
      probe.store_row("q", head.rows[row], aimer.query(row, kind));
      quieten_gradient(probe, head.rows[row], kind, heads.out_shape);
    });
  });
}

}  // namespace tpusim::reference
