// The files in which a sweep's result is saved.
#pragma once

#include <filesystem>
#include <optional>

#include "studies/sweep/ranking.hpp"

namespace tpusim::sweep {

// Each appears whole or not at all. They are written when the ranking is known, and again when its best is verified.
struct Files {
  std::optional<std::filesystem::path> document;
  std::optional<std::filesystem::path> page;
  std::optional<std::filesystem::path> csv;

  // Refuses a file that cannot be written, before any time is spent on the sweep.
  void check() const;
  // Writes the files that can be written again, and the CSV, which has nothing of the verification.
  void save_before_verifying(const Ranking& ranking);
  // Writes all that are still to be written.
  void save(const Ranking& ranking) const;
};

}  // namespace tpusim::sweep
