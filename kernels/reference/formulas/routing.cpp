// Top-k routing. Where two candidates are within rounding of each other, a right kernel may take either, so whatever
// depends on that choice is undefined.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {
namespace {

// An expert, or a group of experts.
struct Candidate {
  int64_t index = 0;
  double key = 0;  // the largest wins
  double error = 0;
  double logit = 0;
  double score = 0;
};
using Candidates = std::vector<Candidate>;

// Of equal ones, the earlier stays first.
Candidates best_first(Candidates candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::key);
  return candidates;
}

// Those that are made of the same numbers round alike, so their order is known.
bool may_swap(const Candidate& one, const Candidate& other) {
  const bool are_twins = one.key == other.key && one.logit == other.logit;
  return !are_twins && std::abs(one.key - other.key) <= one.error + other.error;
}

struct Choice {
  Candidates chosen;
  bool is_certain = true;
  // The experts that may or may not be among the chosen.
  std::vector<int64_t> doubtful;
};

class Router {
 public:
  Router(const Arguments& arguments, int64_t experts)
      : is_sigmoid_(arguments.choice("scoring", {"softmax", "sigmoid"}) == "sigmoid"),
        groups_(arguments.whole_number("expert_groups", 1).value_or(1)),
        kept_groups_(arguments.whole_number("kept_groups", 1).value_or(groups_)),
        k_(arguments.whole_number("k", 1).value_or(0)),
        roundoff_(arguments.roundoff_in("weights")),
        bias_(experts) {
    arguments.require(
        experts % groups_ == 0 && kept_groups_ <= groups_ && (kept_groups_ == groups_ || experts > groups_),
        "expert_groups of two or more experts each, and at most that many kept_groups");
    arguments.require(k_ >= 1 && k_ <= experts / groups_ * kept_groups_,
                      "a k from 1 to the number of experts in reach");
    if (const Tensor* bias = arguments.optional_tensor("bias", {experts})) read(*bias, 0, bias_);
  }

  [[nodiscard]] int64_t k() const { return k_; }

  [[nodiscard]] Choice choose(std::span<const double> logits) const {
    const Candidates experts = scored(logits);
    if (kept_groups_ == groups_) return choose_among(experts);

    Candidates groups = ranked_groups(experts);
    Choice choice = choose_among(members(experts, groups));
    if (!may_swap(groups[kept_groups_ - 1], groups[kept_groups_])) return choice;
    std::swap(groups[kept_groups_ - 1], groups[kept_groups_]);
    const Choice other = choose_among(members(experts, groups));
    choice.is_certain = false;
    choice.doubtful.insert(choice.doubtful.end(), other.doubtful.begin(), other.doubtful.end());
    for (int64_t place = 0; place < k_; ++place)
      choice.doubtful.insert(choice.doubtful.end(), {choice.chosen[place].index, other.chosen[place].index});
    return choice;
  }

 private:
  [[nodiscard]] Candidates scored(std::span<const double> logits) const {
    std::vector<double> scores(logits.begin(), logits.end());
    if (is_sigmoid_) {
      for (double& score : scores) score = 1 / (1 + std::exp(-score));
    } else {
      softmax(scores);
    }
    Candidates experts;
    for (int64_t e = 0; e < std::ssize(scores); ++e) {
      const double error = (roundoff_ * (scores[e] + std::abs(bias_[e]))) + std::numeric_limits<float>::min();
      experts.push_back({e, scores[e] + bias_[e], error, logits[e], scores[e]});
    }
    return experts;
  }

  // A group's key is the sum of its two largest.
  [[nodiscard]] Candidates ranked_groups(const Candidates& experts) const {
    const int64_t size = std::ssize(experts) / groups_;
    Candidates groups;
    for (int64_t group = 0; group < groups_; ++group) {
      const Candidates best = best_first({experts.begin() + (group * size), experts.begin() + ((group + 1) * size)});
      groups.push_back({group, best[0].key + best[1].key, best[0].error + best[1].error, best[0].logit});
    }
    return best_first(groups);
  }

  // The experts of the first kept_groups groups.
  [[nodiscard]] Candidates members(Candidates experts, const Candidates& groups) const {
    const int64_t size = std::ssize(experts) / groups_;
    std::erase_if(experts, [&](const Candidate& expert) {
      return std::ranges::find(groups, expert.index / size, &Candidate::index) - groups.begin() >= kept_groups_;
    });
    return experts;
  }

  [[nodiscard]] Choice choose_among(const Candidates& experts) const {
    const Candidates order = best_first(experts);
    Choice choice{.chosen = {order.begin(), order.begin() + k_}};
    for (int64_t place = 0; place < k_; ++place) {
      for (int64_t rival = place + 1; rival < std::ssize(order); ++rival) {
        if (!may_swap(order[place], order[rival])) continue;
        choice.is_certain = false;
        if (rival >= k_) choice.doubtful.insert(choice.doubtful.end(), {order[place].index, order[rival].index});
      }
    }
    return choice;
  }

  bool is_sigmoid_;
  int64_t groups_;
  int64_t kept_groups_;
  int64_t k_;
  double roundoff_;
  std::vector<double> bias_;
};

}  // namespace

Outputs top_k_routing(const Arguments& arguments) {
  const Tensor& logits = arguments.tensor("logits", {any, any});
  const int64_t rows = logits.type.shape[0];
  const int64_t experts = logits.type.shape[1];
  const Router router(arguments, experts);
  const bool normalizes = arguments.flag("normalize", true);
  const double scale = arguments.number("scale").value_or(1);

  Outputs outputs;
  Expected& weights = outputs["weights"] = filled({rows, router.k()}, undefined);
  Expected& indices = outputs["indices"] = weights;
  Expected& ranks = outputs["ranks"] = weights;
  std::vector<double>& counts = (outputs["group_sizes"] = filled({experts}, 0)).values;
  for (int64_t row = 0; row < rows; ++row) {
    arguments.report_progress(static_cast<double>(row), static_cast<double>(rows));
    const Choice choice = router.choose(read_matrix(logits, row * experts, 1, experts).row(0));
    const double total = std::transform_reduce(choice.chosen.begin(), choice.chosen.end(), 0.0, std::plus(),
                                               [](const Candidate& expert) { return expert.score; });
    for (int64_t place = 0; choice.is_certain && place < router.k(); ++place) {
      const Candidate& expert = choice.chosen[place];
      weights.row(row)[place] = scale * expert.score / (normalizes ? total : 1);
      indices.row(row)[place] = static_cast<double>(expert.index);
      ranks.row(row)[place] = counts[expert.index];
    }
    for (const Candidate& expert : choice.chosen) ++counts[expert.index];
    for (const int64_t expert : choice.doubtful) counts[expert] = undefined;
  }
  return outputs;
}

}  // namespace tpusim::reference
