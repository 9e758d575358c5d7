// Finds which of many places in one buffer or tensor overlap another, without visiting them all. It is a spatial hash:
// places of about one size share a grid whose cells have that size, and each is filed under the cell of its start.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "sim/state/place.hpp"

namespace tpusim::sim {

class PlaceIndex {
 public:
  struct Entry {
    Place place;
    int semaphore = 0;
    int64_t serial = 0;
  };
  using IsOver = std::function<bool(const Entry&)>;

  void insert(const Entry& entry);
  // Entries that are over do not count, and those that it meets are dropped.
  bool overlaps(const Place& place, const IsOver& is_over);

 private:
  using Coordinates = std::array<int64_t, max_rank>;
  struct Grid {
    const Type* whole = nullptr;
    Coordinates cell_size{};
    std::unordered_map<int64_t, std::vector<Entry>> cells;

    [[nodiscard]] int64_t number_of(const Coordinates& cell) const;
    bool overlaps(const Place& place, const IsOver& is_over);
  };

  std::vector<Grid> grids_;
};

}  // namespace tpusim::sim
