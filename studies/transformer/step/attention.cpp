#include "studies/transformer/step/layer.hpp"

namespace tpusim::transformer {
namespace {

constexpr double f32_bytes = 4;

// Rotary positions. Their gradient is the opposite rotation, which costs the same.
KernelCall rotation(int64_t tokens, int64_t heads, int64_t head_dim) {
  return by_rows({"rope", {{"rows", tokens}, {"heads", heads}, {"head_dim", head_dim}}});
}

ArrayId plain_heads(Writer& writer, ArrayId x) {
  const Shard& shard = writer.shard;
  const int64_t heads = shard.q_heads + shard.kv_heads;
  ArrayId qkv = writer.project(shard.qkv, writer.gather_tokens(x), shard.tokens);
  if (writer.model.qk_norm) qkv = writer.norm("q and k norms", qkv, shard.tokens * heads, writer.model.head_dim);
  if (writer.model.learned_positions) return qkv;
  const KernelCall turn = rotation(shard.tokens, heads, writer.model.head_dim);
  return writer.linear("rotary positions", turn, turn, qkv, qkv);
}

ArrayId down_to_latent(Writer& writer, const Projection& down, ArrayId x, int64_t rank) {
  const int64_t rows = writer.shard.residual_rows;
  return writer.gather_tokens(writer.norm("latent norm", writer.project(down, x, rows), rows, rank));
}

// In decode, one half of kv_up turns each head's query into a latent one, and the other its result into a value.
ArrayId through_each_head(Writer& writer, const std::string& name, ArrayId x, int64_t inputs, int64_t outputs) {
  const Shard& shard = writer.shard;
  const Projection matrix{name, inputs, outputs, false, shard.kv_up.format, shard.q_heads};
  const ExpertLoad heads{shard.tokens * shard.q_heads, shard.q_heads};
  Products calls = grouped_products(matrix, heads, writer.job.types.activations);
  calls.forward.group_sizes.clear();
  return writer.project(matrix, x, heads.rows, calls);
}

ArrayId latent_heads(Writer& writer, ArrayId x) {
  const Shard& shard = writer.shard;
  const Architecture& model = writer.model;
  const Latent& latent = *model.latent;
  const ArrayId q_input =
      latent.q_rank ? down_to_latent(writer, shard.q_down, x, *latent.q_rank) : writer.gather_tokens(x);
  const ArrayId q = writer.project(shard.q_up, q_input, shard.tokens);
  const ArrayId kv_input = down_to_latent(writer, shard.kv_down, x, latent.kv_rank);
  if (writer.job.mode == Mode::decode) {
    writer.tape.forward(
        {"rotary positions", rotation(shard.tokens, shard.q_heads + 1, latent.rope_dim), {q, kv_input}, {q}});
    return through_each_head(writer, "kv up, keys", q, model.head_dim - latent.rope_dim, latent.kv_rank);
  }
  // Only a part of each head turns, but joining the parts rewrites all of q and k.
  const ArrayId kv = writer.project(shard.kv_up, kv_input, shard.tokens);
  const ArrayId qkv = writer.matrix(shard.tokens, shard.q_heads * ((2 * model.head_dim) + model.v_head_dim));
  const KernelCall turn = rotation(shard.tokens, 2 * shard.q_heads, model.head_dim);
  writer.tape.forward({"rotary positions", turn, {q, kv}, {qkv}, true});
  writer.tape.backward({{"rotary positions", turn, {gradient_of(qkv)}, {gradient_of(q), gradient_of(kv)}, true}});
  return qkv;
}

ArrayId attend(Writer& writer, ArrayId qkv, const LayerKind& kind) {
  const ModelJob& job = writer.job;
  const Shard& shard = writer.shard;
  Tape& tape = writer.tape;
  const double rows = times(shard.tokens, shard.q_heads);
  const bool is_naive = job.attention == Attention::naive;
  const double scores = is_naive ? times(rows, job.mode == Mode::decode ? job.context(kind) : job.seq_len) : 0;
  // While the kernels run, each of a row's statistics fills 128 lanes. Flash attention has three, and splash one.
  const double wide_statistics = is_naive ? 0 : times(job.attention == Attention::flash ? 3 : 1, f32_bytes, 128, rows);

  const ArrayId context = tape.named(writer.matrix(shard.tokens, shard.output.inputs), Activation::attention);
  // The backward pass reads the probabilities, or else rebuilds them from each row's maximum and sum.
  const ArrayId softmax = is_naive
                              ? tape.array(element_bytes * scores)
                              : tape.named(tape.array(job.trains() ? 2 * f32_bytes * rows : 0), Activation::attention);
  const double scratch = (f32_bytes * scores) + (job.trains() ? wide_statistics : 0);
  const bool keeps_statistics = job.trains() && job.remat.saves(Activation::attention);
  tape.forward({"attention", attention(job, shard, kind, keeps_statistics), {qkv}, {context, softmax}, false, scratch},
               attention(job, shard, kind, true));
  if (!job.trains()) return context;
  tape.backward({{"attention",
                  attention_gradients(job, shard, kind),
                  {qkv, context, softmax, gradient_of(context)},
                  {gradient_of(qkv)},
                  false,
                  scratch + (element_bytes * scores)}});
  return context;
}

}  // namespace

ArrayId write_attention(Writer& writer, ArrayId x, const LayerKind& kind) {
  const Architecture& model = writer.model;
  const Shard& shard = writer.shard;
  const ArrayId qkv =
      writer.tape.named(model.latent ? latent_heads(writer, x) : plain_heads(writer, x), Activation::qkv);
  if (!writer.job.trains()) writer.tape.forward({"cache write", cache_write(writer.job, shard, kind), {qkv}});
  ArrayId context = attend(writer, qkv, kind);
  if (model.latent && writer.job.mode == Mode::decode)
    context = through_each_head(writer, "kv up, values", context, model.latent->kv_rank, model.v_head_dim);
  return writer.tape.named(writer.sum_partial_results(writer.project(shard.output, context, shard.tokens)),
                           Activation::out);
}

}  // namespace tpusim::transformer
