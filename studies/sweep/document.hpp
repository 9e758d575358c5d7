// A sweep as JSON. docs/sweeps.md gives its fields.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "studies/sweep/ranking.hpp"

namespace tpusim::sweep {

enum class Layout : uint8_t { indented, compact };

// Passes the text on a point at a time, since the whole may be far larger than the ranking.
void write_document(const Ranking& ranking, Layout layout, const std::function<void(std::string_view text)>& write);

}  // namespace tpusim::sweep
