// What there is to say about a sweep, worded once for the terminal and the viewer.
#pragma once

#include <string>
#include <vector>

#include "driver/report/note.hpp"
#include "studies/sweep/ranking.hpp"

namespace tpusim::sweep {

using driver::Note;

// "block_q" for "tiling.block_q"
std::string short_name(const std::string& key);
// Text has no quotes.
std::string value_text(const Json& value);
// "block_q=512 chip=v6e"
std::string values_text(const Json& values);
std::string figure_text(const Figure& figure, const Json& value);

// "Best of 97 points: 61.2 µs, at block_q=512"
std::string headline_of(const Ranking& ranking);
// The best point's gain, and what kept the sweep from trying more points.
std::vector<Note> notes_on(const Ranking& ranking);
// What sets the line to paste apart from its best point, and what a tie means.
std::vector<Note> notes_on(const Group& group, const Ranking& ranking);

// Whether the best point computes the right values.
struct Verdict {
  bool is_verified = false;
  bool is_wrong = false;
  std::vector<Note> notes;  // its run's warnings; for a kernel, the last says what was verified, or why nothing was
};
Verdict verdict_on_best(const Ranking& ranking);

}  // namespace tpusim::sweep
