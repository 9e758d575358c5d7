#include "studies/accuracy/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace tpusim::accuracy {
namespace {

// A position has one coordinate for each unknown: -1 at its lowest value and 1 at its highest, on a log scale.
using Vector = Eigen::VectorXd;

constexpr int most_rounds = 12;
constexpr int rounds_without_gain = 2;
constexpr double noise = 0.05;           // about what one kernel drifts between compiler releases
constexpr double pull_to_middle = 4e-4;  // the end of a range costs as much as one residual of 2%
constexpr double probe_distance = 0.12;

class Search {
 public:
  Search(std::span<const Unknown> unknowns, const Residuals& residuals) : unknowns_(unknowns), residuals_(residuals) {}

  std::vector<double> run() {
    Point best = evaluate(Vector::Zero(std::ssize(unknowns_)));
    // Cycles are whole numbers, so a residual changes in jumps. The finite differences go forward in one round and
    // backward in the next, so that one jump is not taken for a steep slope.
    for (int round = 0, stalled = 0; round < most_rounds && stalled < rounds_without_gain; ++round) {
      const Point next = improve(best, round % 2 == 0 ? probe_distance : -probe_distance);
      stalled = next.cost < 0.995 * best.cost ? 0 : stalled + 1;
      best = next;
    }
    return values_at(best.position);
  }

 private:
  struct Point {
    Vector position;
    Vector residuals;
    double cost = 0;
  };

  // Rounded as a chip file would hold them, which also makes the search the same on every host.
  [[nodiscard]] std::vector<double> values_at(const Vector& position) const {
    std::vector<double> values;
    for (const Unknown& unknown : unknowns_) {
      const double along = (std::clamp(position[std::ssize(values)], -1.0, 1.0) + 1) / 2;
      const double value = unknown.low * std::pow(unknown.high / unknown.low, along);
      const double decimals = std::min(2 - std::floor(std::log10(value)), unknown.is_integer ? 0.0 : 6.0);
      const double scale = std::pow(10, std::abs(decimals));
      values.push_back(decimals > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale);
    }
    return values;
  }

  [[nodiscard]] Vector position_of(const std::vector<double>& values) const {
    Vector position(values.size());
    for (Eigen::Index i = 0; i < position.size(); ++i) {
      position[i] = 2 * std::log(values[i] / unknowns_[i].low) / std::log(unknowns_[i].high / unknowns_[i].low) - 1;
    }
    return position;
  }

  [[nodiscard]] Point evaluate(const Vector& wanted) const {
    const std::vector<double> values = values_at(wanted);
    const std::vector<double> residuals = residuals_(values);
    Point point{position_of(values), Eigen::Map<const Vector>(residuals.data(), std::ssize(residuals))};
    point.cost = pull_to_middle * point.position.squaredNorm();
    for (const double residual : residuals) point.cost += 2 * noise * (std::hypot(noise, residual) - noise);
    return point;
  }

  // Moves one figure far enough to change it, and away from the end of its range.
  [[nodiscard]] Point probe(const Point& from, Eigen::Index figure, double distance) const {
    if (std::abs(from.position[figure] + distance) > 1) distance = -distance;
    Vector wanted = from.position;
    do {
      wanted[figure] += distance;
    } while (values_at(wanted) == values_at(from.position) && std::abs(wanted[figure]) < 1);
    return evaluate(wanted);
  }

  [[nodiscard]] Point improve(const Point& from, double distance) const {
    Point best = from;
    const auto consider = [&](const Point& point) {
      if (point.cost < best.cost) best = point;
    };
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(from.residuals.size(), from.position.size());
    for (Eigen::Index figure = 0; figure < slopes.cols(); ++figure) {
      const Point moved = probe(from, figure, distance);
      const double run = moved.position[figure] - from.position[figure];
      if (run != 0) slopes.col(figure) = (moved.residuals - from.residuals) / run;
      consider(moved);
    }

    const Vector weights =
        from.residuals.unaryExpr([](double residual) { return noise / std::hypot(noise, residual); });
    const Eigen::MatrixXd weighted = weights.asDiagonal() * slopes;
    const Vector gradient = weighted.transpose().lazyProduct(from.residuals) + pull_to_middle * from.position;
    for (const double damping : {1e-3, 1e-2, 1e-1}) {
      Eigen::MatrixXd curvature = weighted.transpose().lazyProduct(slopes);
      curvature.diagonal().array() += pull_to_middle + damping;
      consider(evaluate(from.position - curvature.ldlt().solve(gradient)));
    }
    return best;
  }

  std::span<const Unknown> unknowns_;
  const Residuals& residuals_;
};

}  // namespace

std::vector<double> minimise(std::span<const Unknown> unknowns, const Residuals& residuals) {
  return Search(unknowns, residuals).run();
}

}  // namespace tpusim::accuracy
