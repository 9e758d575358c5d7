#include <utility>

#include "studies/transformer/step/layer.hpp"

namespace tpusim::transformer {
namespace {

// On all of a chip's tokens. The result is still to be summed over the model axis.
ArrayId dense_mlp(Writer& writer, const Mlp& mlp, ArrayId x) {
  const int64_t tokens = writer.shard.tokens;
  Products up = products(mlp.up, tokens, writer.job.types.activations);
  const bool fuses_activation = !writer.job.trains() && !writer.model.gated_mlp;
  if (fuses_activation) up.forward.params["activation"] = writer.model.activation;
  const ArrayId wide = writer.tape.named(writer.project(mlp.up, x, tokens, up), Activation::mlp_in);
  return writer.project(mlp.down, fuses_activation ? wide : writer.activate({wide}, tokens, mlp.down.inputs), tokens);
}

// Dropless experts, as in MaxText: each token is copied once for each of its experts, and the copies are sorted by
// expert, pass the grouped products, are sorted back, and are summed by the router's weights.
class RoutedExperts {
 public:
  explicit RoutedExperts(Writer& writer)
      : writer_(writer),
        tape_(writer.tape),
        shard_(writer.shard),
        experts_(*writer.model.experts),
        width_(writer.model.width),
        chips_(writer.job.expert_parallel),
        // In serving, the chips that share out the experts start with the same tokens, and each routes a part.
        tokens_(writer.job.trains() ? shard_.tokens : divide_up(shard_.tokens, chips_)),
        copies_(tokens_ * experts_.chosen),
        load_(expert_load(experts_, times(shard_.tokens, writer.job.trains() ? chips_ : 1), chips_)) {}

  ArrayId write(ArrayId x) {
    const ArrayId choices = route(x);
    ArrayId rows = sorted_copies(x, choices);
    if (chips_ > 1) rows = regrouped(sent(rows, load_.rows));
    rows = tape_.named(products_of(rows), Activation::mlp_out);
    if (chips_ > 1) rows = sent(regrouped(rows), copies_);
    return combined(reordered("unsort", rows, copies_), choices);
  }

 private:
  ArrayId route(ArrayId x) {
    const ArrayId logits = writer_.project(shard_.router, x, tokens_);
    const ArrayId choices = tape_.array(times(copies_, sizeof(float) + (2 * sizeof(int32_t))));
    tape_.forward({"routing", routing(experts_, tokens_), {logits}, {choices}});
    // A sender must know how many rows the others send, to know where its own go.
    const Exchange counts{sim::Collective::all_gather, times(chips_, experts_.count, sizeof(int32_t)), Along::expert};
    writer_.exchange("group sizes", counts, choices, choices);
    return choices;
  }

  [[nodiscard]] KernelCall on_copies(const std::string& kernel) const {
    return by_rows({kernel, {{"rows", tokens_}, {"cols", width_}, {"k", experts_.chosen}}});
  }

  ArrayId sorted_copies(ArrayId x, ArrayId choices) {
    const ArrayId sorted = writer_.matrix(copies_, width_);
    const ArrayId unsorted = gradient_of(writer_.matrix(copies_, width_));
    tape_.forward({"sort", row_lookup(copies_, width_, tokens_), {x, choices}, {sorted}});
    tape_.backward({{"sort", row_lookup(copies_, width_, copies_), {gradient_of(sorted), choices}, {unsorted}},
                    {"sort, sum", on_copies("combine_experts"), {unsorted}, {gradient_of(x)}}});
    return sorted;
  }

  ArrayId reordered(const std::string& name, ArrayId x, int64_t rows) {
    const KernelCall lookup = row_lookup(rows, width_, rows);
    return writer_.linear(name, lookup, lookup, x, writer_.matrix(rows, width_));
  }

  // Rows arrive in the order of their senders, and a chip with several experts needs them in the order of those.
  ArrayId regrouped(ArrayId x) { return experts_.count > chips_ ? reordered("local sort", x, load_.rows) : x; }

  ArrayId sent(ArrayId x, int64_t rows_after) {
    const Exchange exchange{sim::Collective::all_to_all, times(element_bytes, copies_, width_), Along::expert};
    const ArrayId arrived = writer_.matrix(rows_after, width_);
    writer_.exchange("tokens", exchange, x, arrived);
    tape_.backward({{"tokens", exchange, {gradient_of(arrived)}, {gradient_of(x)}}});
    return arrived;
  }

  ArrayId products_of(ArrayId x) {
    std::vector<ArrayId> wide;
    if (writer_.job.trains()) {
      // The gate and the plain matrix each give a gradient of the rows.
      const ArrayId dx = gradient_of(x);
      tape_.backward({{"experts, sum", on_matrix("add", load_.rows, width_), {dx}, {dx}, false, tape_.bytes_of(x)}});
      wide.push_back(tape_.named(project(shard_.expert_gate, x), Activation::mlp_in));
    }
    wide.push_back(tape_.named(project(shard_.expert_up, x), Activation::mlp_in));
    return project(shard_.expert_down, writer_.activate(wide, load_.rows, shard_.expert_down.inputs));
  }

  ArrayId project(const Projection& matrix, ArrayId x) {
    const ArrayId y =
        writer_.project(matrix, x, load_.rows, grouped_products(matrix, load_, writer_.job.types.activations));
    if (!matrix.has_bias) return y;
    // A grouped product adds no bias, so each row's is looked up and added.
    const ArrayId biases = writer_.matrix(load_.rows, matrix.outputs);
    tape_.forward({matrix.name + ", bias", row_lookup(load_.rows, matrix.outputs, matrix.experts), {}, {biases}});
    tape_.forward({matrix.name + ", bias sum", on_matrix("add", load_.rows, matrix.outputs), {y, biases}, {y}});
    tape_.backward(
        {{matrix.name + ", bias", row_scatter(load_.rows, matrix.outputs, matrix.experts), {gradient_of(y)}}});
    return y;
  }

  ArrayId combined(ArrayId rows, ArrayId choices) {
    const ArrayId y = writer_.matrix(tokens_, width_);
    tape_.forward({"combine", on_copies("combine_experts"), {rows, choices}, {y}});
    tape_.backward({{"combine",
                     on_copies("combine_experts_backward"),
                     {rows, choices, gradient_of(y)},
                     {gradient_of(rows), gradient_of(choices)},
                     true}});
    return y;
  }

  Writer& writer_;
  Tape& tape_;
  const Shard& shard_;
  const Experts& experts_;
  int64_t width_;
  int64_t chips_;   // that share out the experts
  int64_t tokens_;  // that this chip routes
  int64_t copies_;
  ExpertLoad load_;
};

// Adds the shared expert's result to the routed ones'.
ArrayId with_shared(Writer& writer, ArrayId routed, ArrayId shared, int64_t rows) {
  writer.tape.forward({"experts, sum", on_matrix("add", rows, writer.model.width), {routed, shared}, {shared}});
  return shared;
}

// Every chip of the model axis has a part of the same experts, so routed and shared ones are summed together.
ArrayId experts_cut_alike(Writer& writer, ArrayId x) {
  const ArrayId tokens = writer.gather_tokens(x);
  ArrayId y = RoutedExperts(writer).write(tokens);
  if (writer.model.experts->shared_width > 0)
    y = with_shared(writer, y, dense_mlp(writer, writer.shard.shared_mlp, tokens), writer.shard.tokens);
  return writer.sum_partial_results(y);
}

// The model axis is in groups, each with its own experts and its own tokens to route. Only a shared expert spans it
// all.
ArrayId experts_in_groups(Writer& writer, ArrayId x) {
  const Shard& shard = writer.shard;
  const ArrayId partial = RoutedExperts(writer).write(writer.gather_tokens(x, Along::beside_experts));
  ArrayId routed = writer.sum_partial_results(partial, Along::beside_experts);
  if (!shard.splits_tokens) {
    const ArrayId own = std::exchange(routed, writer.residual());
    writer.exchange("activations", {sim::Collective::all_gather, writer.tape.bytes_of(routed), Along::expert}, own,
                    routed);
  }
  if (writer.model.experts->shared_width == 0) return routed;
  const ArrayId shared = writer.sum_partial_results(dense_mlp(writer, shard.shared_mlp, writer.gather_tokens(x)));
  return with_shared(writer, routed, shared, shard.residual_rows);
}

}  // namespace

ArrayId write_mlp(Writer& writer, ArrayId x, const LayerKind& kind) {
  const bool has_groups = !writer.job.trains() && writer.job.expert_parallel > 1;
  if (kind.has_experts) return has_groups ? experts_in_groups(writer, x) : experts_cut_alike(writer, x);
  const ArrayId partial = dense_mlp(writer, writer.shard.mlp, writer.gather_tokens(x));
  return writer.tape.named(writer.sum_partial_results(partial), Activation::mlp_out);
}

}  // namespace tpusim::transformer
