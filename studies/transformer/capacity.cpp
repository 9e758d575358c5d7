#include "studies/transformer/capacity.hpp"

#include <algorithm>
#include <utility>

#include "studies/transformer/config/caveats.hpp"
#include "studies/transformer/memory.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

// Chunks cost a second product, so they are halved only while the step overflows and that helps.
Layout with_loss_chunks(const ModelJob& job, Layout layout) {
  if (!job.trains()) return layout;
  const int64_t tokens = job.batch / layout.mesh.data * job.seq_len;
  layout.loss_chunks = std::min(job.loss_chunks.value_or(1), tokens);
  if (job.loss_chunks) return layout;

  Layout leanest = layout;
  int64_t least = memory_of(job, layout).total();
  constexpr int64_t fewest_rows = 128;
  for (layout.loss_chunks = 2; least > usable_hbm(job) && layout.loss_chunks * fewest_rows <= tokens;
       layout.loss_chunks *= 2) {
    const int64_t bytes = memory_of(job, layout).total();
    if (bytes >= least) break;
    leanest = layout;
    least = bytes;
  }
  return leanest;
}

// The job's layout that needs the least HBM.
Layout leanest_layout(const ModelJob& job) {
  return std::ranges::min(chunked_layouts(job), {},
                          [&](const Layout& layout) { return memory_of(job, layout).total(); });
}

bool fits(const ModelJob& job) {
  try {
    return memory_of(job, leanest_layout(job)).total() <= usable_hbm(job);
  } catch (const Error&) {
    return false;
  }
}

// The largest multiple of `unit` with which, as its `key`, the job fits in HBM; 0 if there is none.
int64_t largest_that_fits(ModelJob job, int64_t ModelJob::*key, int64_t unit) {
  int64_t fitting = 0;
  for (int64_t too_many = divide_up(job.*key, unit); too_many - fitting > 1;) {
    const int64_t middle = fitting + (too_many - fitting) / 2;
    job.*key = middle * unit;
    (fits(job) ? fitting : too_many) = middle;
  }
  return fitting * unit;
}

std::vector<std::string> ways_out(const ModelJob& job, const Layout& layout) {
  std::vector<std::string> ways;
  const auto offer = [&](const std::string& assignment, auto change) {
    ModelJob changed = job;
    change(changed);
    const bool helps = fits(changed);
    if (helps) ways.push_back("--set " + assignment);
    return helps;
  };
  const std::string free_mesh = job.mesh ? " --set mesh=null" : "";
  const auto offer_types = [&](const std::string& assignment, const ChosenTypes& types) {
    offer(assignment,
          [&](ModelJob& changed) { changed.types = quantization_of(*job.config, types, job.chip.figures); });
  };
  if (job.trains()) {
    if (!offer("remat=true", [](ModelJob& changed) { changed.remat = {}; }))
      offer(R"('remat={"offload": ["input"]}')", [](ModelJob& changed) {
        changed.remat = {true, {{Activation::input, Home::host}}};
      });
    offer("loss_chunks=null", [](ModelJob& changed) { changed.loss_chunks.reset(); });
    offer("master_dtype=bf16", [](ModelJob& changed) { changed.master = DType::bf16; });
  } else {
    if (!job.types.weights.is_quantized()) offer_types("weight_dtype=int8", {DType::i8, DType::bf16, job.types.cache});
    if (job.attention != Attention::naive)
      offer_types("kv_dtype=int8", {job.types.weights.dtype, job.types.activations, DType::i8});
  }
  offer("attention=flash", [](ModelJob& changed) { changed.attention = Attention::flash; });
  offer("optimizer=adafactor", [](ModelJob& changed) { changed.optimizer = Optimizer::adafactor; });
  offer("sharding=auto" + free_mesh, [](ModelJob& changed) {
    changed.sharding = Sharding::automatic;
    changed.mesh.reset();
  });
  if (const int64_t batch = largest_that_fits(job, &ModelJob::batch, layout.mesh.data); batch > 0)
    ways.push_back(fmt::format("--set batch={}", batch));
  if (const int64_t length = largest_that_fits(job, &ModelJob::seq_len, 128); length > 0)
    ways.push_back(fmt::format("--set seq_len={}", length));
  for (const Slice& slice : usual_slices(job.slice.generation)) {
    const auto grow = [&](ModelJob& changed) {
      changed.slice = slice;
      changed.mesh.reset();
    };
    if (slice.chips() > job.slice.chips() && offer("slice=" + slice.name + free_mesh, grow)) break;
  }
  return ways;
}

// When no one change is enough: the smallest slice that holds the batch, or else one sequence on each chip, as
// thriftily as can be.
std::string last_resort(ModelJob job) {
  std::string thrift;
  if (std::exchange(job.sharding, Sharding::automatic) != Sharding::automatic) thrift += " --set sharding=auto";
  if (std::exchange(job.mesh, std::nullopt)) thrift += " --set mesh=null";
  if (std::exchange(job.attention, Attention::flash) != Attention::flash) thrift += " --set attention=flash";
  if (job.trains() && !job.remat.recomputes) {
    job.remat = {};
    thrift += " --set remat=true";
  }
  for (const bool keeps_batch : {true, false}) {
    for (const Slice& slice : usual_slices(job.slice.generation)) {
      job.slice = slice;
      if (!keeps_batch) job.batch = slice.chips();
      if (!fits(job)) continue;
      return fmt::format("No one change makes it fit. This does:\n  --set slice={}{}{}", slice.name,
                         keeps_batch ? "" : fmt::format(" --set batch={}", job.batch), thrift);
    }
  }
  return fmt::format("No slice of {} holds it; shorten seq_len, or choose a chip with more HBM.", job.slice.generation);
}

}  // namespace

std::vector<Layout> chunked_layouts(const ModelJob& job) {
  std::vector<Layout> layouts = layouts_of(job);
  for (Layout& layout : layouts) layout = with_loss_chunks(job, layout);
  return layouts;
}

void check_hbm_capacity(const ModelJob& job) {
  const Layout layout = leanest_layout(job);
  const Memory memory = memory_of(job, layout);
  if (memory.total() <= usable_hbm(job)) return;

  std::string message = fmt::format("{}{} needs {} of HBM on each chip of {}, which has {} usable\n",
                                    job.sharding == Sharding::automatic ? "no sharding fits; the leanest, " : "",
                                    to_string(layout) + (job.sharding == Sharding::automatic ? "," : ""),
                                    format_bytes_beside(memory.total(), usable_hbm(job)), job.slice.name,
                                    format_bytes_beside(usable_hbm(job), memory.total()));
  for (const auto& [part, bytes] : memory.parts()) {
    if (bytes > 0) message += fmt::format("  {:<12}{:>12}\n", part, format_bytes(bytes));
  }
  const std::vector<std::string> ways = ways_out(job, layout);
  message += ways.empty() ? last_resort(job) : "Any one of these makes it fit:\n  " + join(ways, "\n  ");
  for (const std::string& caveat : caveats_of(*job.config, job.trains())) message += "\nNote that " + caveat + ".";
  throw Error(ErrorKind::does_not_fit, message);
}

}  // namespace tpusim::transformer
