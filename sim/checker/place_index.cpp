#include "sim/checker/place_index.hpp"

#include <algorithm>
#include <bit>

namespace tpusim::sim {
namespace {

// From its first element along the axis to its last.
int64_t reach(const Place& place, int axis) { return (place.box.size[axis] - 1) * place.view->ranges[axis].step + 1; }

}  // namespace

int64_t PlaceIndex::Grid::number_of(const Coordinates& cell) const {
  int64_t number = 0;
  for (int axis = 0; axis < whole->rank(); ++axis) number = number * whole->shape[axis] + cell[axis];
  return number;
}

void PlaceIndex::insert(const Entry& entry) {
  const Place& place = entry.place;
  Coordinates cell_size{};
  Coordinates cell{};
  for (int axis = 0; axis < place.box.rank; ++axis) {
    cell_size[axis] = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(reach(place, axis))));
    cell[axis] = place.box.start[axis] / cell_size[axis];
  }
  auto grid = std::ranges::find_if(
      grids_, [&](const Grid& other) { return other.cell_size == cell_size && *other.whole == place.view->whole; });
  if (grid == grids_.end()) grid = grids_.insert(grid, {&place.view->whole, cell_size});
  grid->cells[grid->number_of(cell)].push_back(entry);
}

bool PlaceIndex::Grid::overlaps(const Place& place, const IsOver& is_over) {
  const auto has_overlap = [&](std::vector<Entry>& entries) {
    std::erase_if(entries, is_over);
    return std::ranges::any_of(entries, [&](const Entry& entry) { return overlap(place, entry.place); });
  };
  const auto visit_all = [&] {
    return std::ranges::any_of(cells, [&](auto& cell) { return has_overlap(cell.second); });
  };
  if (*whole != place.view->whole) return visit_all();

  // An entry can reach into the place from up to a cell before it.
  Coordinates first{};
  Coordinates last{};
  int64_t count = 1;
  for (int axis = 0; axis < place.box.rank; ++axis) {
    first[axis] = std::max<int64_t>(place.box.start[axis] - cell_size[axis] + 1, 0) / cell_size[axis];
    last[axis] = (place.box.start[axis] + reach(place, axis) - 1) / cell_size[axis];
    count *= last[axis] - first[axis] + 1;
  }
  if (count > std::ssize(cells)) return visit_all();
  for (Coordinates cell = first; count > 0; --count) {
    const auto found = cells.find(number_of(cell));
    if (found != cells.end() && has_overlap(found->second)) return true;
    for (int axis = 0; axis < place.box.rank && ++cell[axis] > last[axis]; ++axis) cell[axis] = first[axis];
  }
  return false;
}

bool PlaceIndex::overlaps(const Place& place, const IsOver& is_over) {
  return std::ranges::any_of(grids_, [&](Grid& grid) { return grid.overlaps(place, is_over); });
}

}  // namespace tpusim::sim
