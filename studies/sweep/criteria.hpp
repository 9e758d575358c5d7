// The figures by which a sweep compares its points, and where a report has them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::sweep {

struct Figure {
  enum class Form : uint8_t { microseconds, milliseconds, bytes, share, number, price, word };

  std::string name;     // of its CSV column
  std::string heading;  // in the terminal; "" leaves it out there
  Form form = Form::number;
  std::function<Json(const Json& report)> of;
};

struct Criteria {
  // The first is a time, which ranks the points. The second is a size, which with the time gives the Pareto front.
  std::vector<Figure> figures;
  // If set, it picks the best of all the groups. Time would just pick the one with the least work.
  std::optional<Figure> merit;
  bool merit_is_cost = false;  // so the lowest wins, and not the highest
  // Points that differ only in tuned keys do the same work, and so compete in one group.
  std::function<bool(const std::string& key)> is_tuned;
  std::string tuned_noun;  // what messages call those keys together

  [[nodiscard]] const Figure& time() const { return figures[0]; }
  [[nodiscard]] const Figure& space() const { return figures[1]; }
};

Criteria kernel_criteria();
// What a model file asks of its best point.
enum class Goal : uint8_t { highest_mfu, fewest_chip_hours, lowest_price };
Criteria model_criteria(Goal goal);

// Of a point's values, those that are not tuned, which its whole group shares.
Json group_values(const Json& values, const Criteria& criteria);

}  // namespace tpusim::sweep
