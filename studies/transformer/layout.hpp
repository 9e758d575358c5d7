// The ways to cut a step over a mesh of chips.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/model_job.hpp"

namespace tpusim::transformer {

constexpr int64_t divide_up(int64_t count, int64_t parts) { return (count + parts - 1) / parts; }

// The data axis cuts the batch. The model axis cuts heads, the MLP's width and the vocabulary.
struct Layout {
  Sharding sharding = Sharding::data;  // never automatic
  Mesh mesh;
  int64_t loss_chunks = 1;  // the logits of only one chunk of a chip's tokens exist at a time

  [[nodiscard]] bool spreads_weights() const { return sharding == Sharding::fsdp || sharding == Sharding::two_d; }
};

// Over how many chips of the model axis each expert's width is cut. Expert parallelism takes its chips from the data
// axis in training, and from the model axis in serving.
int64_t expert_cuts(Mode mode, const Mesh& mesh, int64_t expert_parallel);

// The one layout that the job asks for, or for `auto` all that divide it. Refuses the job if none does.
std::vector<Layout> layouts_of(const ModelJob& job);
// "2d on the mesh [2, 2]"
std::string to_string(const Layout& layout);

}  // namespace tpusim::transformer
