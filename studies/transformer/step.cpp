#include "studies/transformer/step.hpp"

#include <algorithm>
#include <utility>

#include "studies/transformer/calls.hpp"

namespace tpusim::transformer {
namespace {

using sim::Collective;

// Writes the operations down in the order that they run. The cuts along the model axis are Megatron-LM's.
class StepWriter {
 public:
  StepWriter(const ModelJob& job, const Layout& layout)
      : job_(job), model_(job.model), layout_(layout), shard_(job, layout.mesh) {}

  std::vector<Block> write() && {
    begin("embedding", 1, shard_.embedding.elements());
    embedding();
    begin("layer", model_.layers, shard_.layer.elements());
    layer(job_.trains() && !job_.remat);
    mlp_output();
    begin("head", 1, shard_.head.vector_elements + shard_.logits.elements());
    head();
    if (job_.trains()) backward_and_update();
    return std::move(blocks_);
  }

 private:
  void backward_and_update() {
    pass_ = "backward";
    head_gradients();
    reduce_gradients(shard_.head);

    begin("layer", model_.layers, shard_.layer.elements());
    if (job_.remat) {
      // No gradient needs the layer's own output, so its last projection is not repeated.
      pass_ = "recompute";
      layer(true);
      pass_ = "backward";
    }
    layer_gradients();
    reduce_gradients(shard_.layer);

    begin("embedding", 1);
    embedding_gradients();
    reduce_gradients(shard_.embedding);

    begin("wait", 1);  // the update needs every gradient, so nothing hides the last of them
    begin("update", 1);
    pass_ = "update";
    update();
  }

  void embedding() {
    KernelCall lookup = on_matrix("embedding", shard_.tokens, model_.width);
    lookup.shape["vocab"] = shard_.logits.outputs;
    run("embedding", lookup);
    sum_partial_results();
  }

  // A layer without its last projection. Its first residual sum adds the previous layer's MLP, or the learned
  // positions.
  void layer(bool keeps_activations) {
    norm(pass_ != "recompute");
    gather_tokens();
    run(shard_.qkv.name, product(shard_.qkv, shard_.tokens));
    rotate();
    if (!job_.trains()) run("cache write", cache_write(job_, shard_));
    run("attention", attention(job_, shard_, keeps_activations));
    run(shard_.output.name, product(shard_.output, shard_.tokens));
    sum_partial_results();

    norm(true);
    gather_tokens();
    KernelCall up = product(shard_.mlp_up, shard_.tokens);
    const bool fuses_activation = !keeps_activations && !model_.gated_mlp;
    if (fuses_activation) up.params["activation"] = model_.activation;
    run(shard_.mlp_up.name, up);
    if (!fuses_activation) activate("activation");
  }

  void mlp_output() {
    run(shard_.mlp_down.name, product(shard_.mlp_down, shard_.tokens));
    sum_partial_results();
  }

  void head() {
    norm(true);
    // Serving needs the logits of each sequence's last token only.
    const int64_t rows = job_.trains() ? shard_.tokens : shard_.sequences;
    if (shard_.splits_tokens) exchange("activations", {Collective::all_gather, rows * model_.width * element_bytes});
    run(shard_.logits.name, product(shard_.logits, rows));
    if (job_.trains()) {
      loss("forward");
      constexpr int64_t statistics_bytes = 3 * sizeof(float);  // a row's maximum, its sum, and its label's logit
      exchange("loss statistics", {Collective::all_reduce, rows * statistics_bytes});
    } else {
      exchange("logits", {Collective::all_gather, rows * model_.vocab * element_bytes});
    }
  }

  void head_gradients() {
    loss("backward");
    projection_gradients(shard_.logits, true);
    norm_gradients(false);
  }

  void layer_gradients() {
    gather_tokens();
    projection_gradients(shard_.mlp_down, false);
    activate("activation_backward");
    projection_gradients(shard_.mlp_up, true);
    norm_gradients(true);

    gather_tokens();
    projection_gradients(shard_.output, false);
    run("attention", attention_gradients(job_, shard_));
    rotate();
    projection_gradients(shard_.qkv, true);
    norm_gradients(true);
  }

  void embedding_gradients() {
    gather_tokens();
    KernelCall scatter = on_matrix("embedding_backward", shard_.tokens, model_.width);
    scatter.shape["vocab"] = shard_.logits.outputs;
    run("embedding", scatter);
    if (model_.tied_embedding) run("embedding, tied sum", on_matrix("add", shard_.logits.outputs, model_.width));
    if (model_.learned_positions)
      run("positions", on_matrix("column_sum", shard_.sequences, job_.seq_len * model_.width));
  }

  void update() {
    constexpr int64_t vector_cols = 1024;
    int64_t vector_elements = 0;
    for (const auto& [weights, copies] :
         {std::pair(&shard_.embedding, int64_t{1}), {&shard_.layer, model_.layers}, {&shard_.head, 1}}) {
      vector_elements += copies * weights->vector_elements;
      for (const Projection& matrix : weights->matrices) {
        const auto [shorter, longer] = std::minmax(matrix.inputs, matrix.outputs);
        KernelCall call = on_matrix(job_.optimizer == Optimizer::adam ? "adam" : "adafactor",
                                    divide_up(longer, layout_.weight_shards()), shorter);
        call.launches = copies;
        run(matrix.name, call);
      }
    }
    // A vector has no rows and columns to factor its statistics over.
    run("biases and norms",
        on_matrix("adam", divide_up(vector_elements, layout_.weight_shards() * vector_cols), vector_cols));
  }

  void norm(bool adds_residual) {
    if (!model_.layer_norm) {
      run("norm", on_residual("rms_norm", {{"residual", adds_residual}}));
      return;
    }
    if (adds_residual) run("residual sum", on_residual("add"));
    run("norm", on_residual("layer_norm"));
  }

  void norm_gradients(bool adds_residual) {
    const std::string norm = model_.layer_norm ? "layer_norm" : "rms_norm";
    run("norm", on_residual("norm_backward", {{"norm", norm}, {"residual", adds_residual}}));
    if (model_.layer_norm) run("norm, bias", on_residual("column_sum"));
  }

  // Where the model axis cuts the outputs, each chip has only a part of the input's gradient.
  void projection_gradients(const Projection& projection, bool outputs_are_cut) {
    run(projection.name + ", input", input_gradient(projection, shard_.tokens));
    if (outputs_are_cut) sum_partial_results(true);
    run(projection.name + ", weight", weight_gradient(projection, shard_.tokens));
    if (projection.has_bias)
      run(projection.name + ", bias", on_matrix("column_sum", shard_.tokens, projection.outputs));
  }

  void activate(const std::string& kernel) {
    run("activation", on_matrix(kernel, shard_.tokens, shard_.mlp_width,
                                {{"activation", model_.activation}, {"gated", model_.gated_mlp}}));
  }

  // Rotary positions. Their gradient is the opposite rotation, which costs the same.
  void rotate() {
    if (model_.learned_positions) return;
    run("rotary positions",
        {"rope",
         {{"rows", shard_.tokens}, {"heads", shard_.q_heads + shard_.kv_heads}, {"head_dim", model_.head_dim}}});
  }

  void loss(const std::string& stage) {
    run("loss", {"cross_entropy", {{"rows", shard_.tokens}, {"vocab", shard_.logits.outputs}}, {}, {stage}});
  }

  void gather_tokens() {
    if (shard_.splits_tokens) exchange("activations", {Collective::all_gather, activation_bytes()});
  }

  void sum_partial_results(bool overlaps_next = false) {
    const Collective collective = shard_.splits_tokens ? Collective::reduce_scatter : Collective::all_reduce;
    exchange("activations", {collective, activation_bytes(), overlaps_next});
  }

  void begin(const std::string& name, int64_t repeats, int64_t weight_elements = 0) {
    blocks_.push_back({name, repeats});
    if (weight_elements > 0 && layout_.weight_shards() > 1)
      blocks_.back().weights = {Collective::all_gather, weight_elements * element_bytes};
  }

  void reduce_gradients(const Weights& weights) {
    if (layout_.mesh.data == 1) return;
    const Collective collective = layout_.weight_shards() > 1 ? Collective::reduce_scatter : Collective::all_reduce;
    blocks_.back().gradients = {collective, weights.elements() * element_bytes};
  }

  void run(const std::string& name, const KernelCall& call) {
    blocks_.back().operations.push_back({name, pass_, call});
  }

  void exchange(const std::string& name, const Exchange& exchange) {
    if (layout_.mesh.model > 1) blocks_.back().operations.push_back({name, pass_, exchange});
  }

  [[nodiscard]] KernelCall on_residual(const std::string& kernel, Settings params = {}) const {
    return on_matrix(kernel, shard_.residual_rows, model_.width, std::move(params));
  }

  [[nodiscard]] int64_t activation_bytes() const { return shard_.tokens * model_.width * element_bytes; }

  const ModelJob& job_;
  const Architecture& model_;
  Layout layout_;
  Shard shard_;
  std::string pass_ = "forward";
  std::vector<Block> blocks_;
};

}  // namespace

std::vector<Block> step_of(const ModelJob& job, const Layout& layout) { return StepWriter(job, layout).write(); }

}  // namespace tpusim::transformer
