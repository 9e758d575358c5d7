#include "studies/transformer/step/step.hpp"

#include <algorithm>
#include <utility>

#include "studies/transformer/step/layer.hpp"

namespace tpusim::transformer {
namespace {

Tape embedding_tape(Writer writer) {
  const Shard& shard = writer.shard;
  const int64_t width = writer.model.width;
  const int64_t vocab = shard.embedding.inputs;
  if (writer.model.learned_positions) {
    const KernelCall sum = on_matrix("column_sum", shard.sequences, writer.job.seq_len * width);
    writer.tape.backward({{"positions", sum, {}, {gradient_of(writer.weights(shard.positions))}}});
  }
  const ArrayId table = writer.weights(shard.embedding);
  const ArrayId x = writer.matrix(shard.tokens, width);
  writer.tape.forward({"embedding", row_lookup(shard.tokens, width, vocab), {table}, {x}});
  writer.tape.backward(
      {{"embedding", row_scatter(shard.tokens, width, vocab), {gradient_of(x)}, {gradient_of(table)}}});
  writer.sum_partial_results(x);
  return std::move(writer.tape);
}

// Its first norm adds the previous layer's MLP to the residual, or else the learned positions.
Tape layer_tape(Writer writer, const LayerKind& kind) {
  const auto closed = [&](ArrayId update) {
    return writer.model.post_norms ? writer.norm("post norm", update, writer.shard.residual_rows, writer.model.width)
                                   : update;
  };
  const ArrayId input = writer.tape.named(writer.residual(), Activation::input);
  const ArrayId attended = closed(write_attention(writer, writer.residual_norm(input), kind));
  closed(write_mlp(writer, writer.residual_norm(input, attended), kind));
  return std::move(writer.tape);
}

// Serving needs the logits of each sequence's last token only.
Block serving_head(Writer writer) {
  const int64_t rows = writer.shard.sequences;
  const ArrayId normed = writer.residual_norm(writer.residual());
  const auto gathered = [&](const std::string& name, ArrayId x, int64_t cols) {
    const ArrayId all = writer.matrix(rows, cols);
    writer.exchange(name, {sim::Collective::all_gather, writer.tape.bytes_of(all)}, x, all);
    return all;
  };
  const ArrayId last = writer.shard.splits_tokens ? gathered("activations", normed, writer.model.width) : normed;
  gathered("logits", writer.project(writer.shard.logits, last, rows), writer.model.vocab);
  return writer.tape.forward_block();
}

// In chunks, no logits last until the backward pass, which computes them again.
Block training_head(Writer writer) {
  const Projection& projection = writer.shard.logits;
  Tape& tape = writer.tape;
  const int64_t chunks = writer.layout.loss_chunks;
  const int64_t rows = divide_up(writer.shard.tokens, chunks);
  Products calls = products(projection, rows, DType::bf16);
  KernelCall loss = by_rows({"cross_entropy", {{"rows", rows}, {"vocab", projection.outputs}}, {}, {"forward"}});
  for (KernelCall* call : {&calls.forward, &calls.input_gradient, &calls.weight_gradient, &loss})
    call->launches *= chunks;

  const ArrayId x = writer.gather_tokens(writer.residual_norm(writer.residual()));
  if (chunks > 1) {
    KernelCall sum = on_matrix("add", projection.inputs, projection.outputs);
    sum.launches *= chunks - 1;
    tape.backward({{"logits, sum of chunks", sum, {}, {}, false, element_bytes * projection.elements()}});
  }
  const ArrayId logits = writer.project(projection, x, rows, calls);
  const ArrayId statistics = tape.array(times(writer.shard.tokens, 3, sizeof(float)));  // maximum, sum, label's logit
  tape.forward({"loss", loss, {logits}, {statistics}});
  writer.exchange("loss statistics", {sim::Collective::all_reduce, tape.bytes_of(statistics)}, statistics, statistics);
  loss.stages = {"backward"};
  tape.backward({{"loss", loss, {logits, statistics}, {gradient_of(logits)}}});
  if (chunks > 1)
    tape.backward({{.name = projection.name, .work = calls.forward, .writes = {logits}, .pass = "recompute"}});
  return tape.round_trip();
}

Block update(const ModelJob& job, const Layout& layout) {
  const Shard shard(job, layout.mesh, job.expert_parallel);
  Block block;
  const auto run = [&](const std::string& name, KernelCall call, int64_t launches) {
    if (call.kernel != "add" && job.master != DType::f32)
      call.params["master_dtype"] = std::string(tpusim::name(job.master));
    call.launches *= launches;
    block.operations.push_back({.name = name, .work = std::move(call), .pass = "update"});
  };
  const auto on_shard = [&](const std::string& kernel, const Projection& matrix) {
    const auto [shorter, longer] = std::minmax(matrix.inputs, matrix.outputs);
    return on_matrix(kernel, divide_up(longer * matrix.copies(), shards_of(matrix, job, layout)), shorter);
  };
  if (job.model.tied_embedding) run("embedding, tied sum", on_shard("add", shard.embedding), 1);
  int64_t vector_elements = 0;
  for (const Weights& part : shard.weights()) {
    vector_elements += part.count * part.vector_elements;
    for (const Projection& matrix : part.matrices) {
      if (matrix.has_bias) vector_elements += part.count * matrix.copies() * matrix.outputs;
      run(matrix.name, on_shard(std::string(name(job.optimizer)), matrix), part.count);
    }
  }
  // A vector has no rows and columns to factor its statistics over.
  constexpr int64_t vector_cols = 1024;
  const int64_t rows = divide_up(vector_elements, shards_of({}, job, layout) * vector_cols);
  run("biases and norms", on_matrix("adam", rows, vector_cols), 1);
  return block;
}

}  // namespace

std::vector<Block> step_of(const ModelJob& job, const Layout& layout) {
  const Writer blank(job, layout);
  std::vector<Block> step;
  std::vector<Block> way_back;
  const auto add = [&](const Tape& tape, int64_t repeats) {
    if (!job.trains()) return step.push_back(tape.forward_block(repeats));
    auto [forward, backward] = tape.passes(repeats, job.remat);
    step.push_back(std::move(forward));
    way_back.push_back(std::move(backward));
  };
  add(embedding_tape(blank), 1);
  for (const LayerKind& kind : job.model.kinds) add(layer_tape(blank, kind), kind.count);
  step.push_back(job.trains() ? training_head(blank) : serving_head(blank));
  step.insert(step.end(), way_back.rbegin(), way_back.rend());
  if (job.trains()) step.push_back(update(job, layout));
  return step;
}

std::vector<KernelCall> calls_of(const std::vector<Block>& step) {
  std::vector<KernelCall> calls;
  for (const Block& block : step) {
    for (const Operation& operation : block.operations) {
      if (const auto* call = std::get_if<KernelCall>(&operation.work)) calls.push_back(*call);
    }
  }
  return calls;
}

}  // namespace tpusim::transformer
