#include "studies/transformer/step/writer.hpp"

#include <algorithm>

namespace tpusim::transformer {

using sim::Collective;

int64_t Writer::chips(Along along) const {
  if (along == Along::data) return layout.mesh.data;
  if (along == Along::model) return layout.mesh.model;
  if (along == Along::expert) return job.expert_parallel;
  return (job.trains() ? layout.mesh.data : layout.mesh.model) / job.expert_parallel;
}

void Writer::exchange(const std::string& name, const Exchange& exchange, ArrayId x, ArrayId result) {
  if (chips(exchange.along) > 1) tape.forward({name, exchange, {x}, {result}});
}

ArrayId Writer::weights(const Projection& projection) {
  const Along along = projection.experts > 0 && job.trains() ? Along::beside_experts : Along::data;
  const double bytes = job.trains() ? element_bytes * projection.elements() : projection.stored_bytes();
  const bool is_spread = shards_of(projection, job, layout) > 1;
  const ArrayId whole = tape.array(is_spread ? bytes : 0, Array::Use::weights);
  if (is_spread)
    tape.forward({projection.name + " weights", Exchange{Collective::all_gather, bytes, along, true}, {}, {whole}});
  if (chips(along) > 1) {
    const Exchange sum{is_spread ? Collective::reduce_scatter : Collective::all_reduce, bytes, along, true};
    // The links only copy. It is the core that adds each part that arrives to its own.
    const int64_t rows = projection.copies() * projection.inputs;
    const KernelCall additions =
        on_matrix("add", std::max(rows - (rows / chips(along)), int64_t{1}), projection.outputs);
    tape.backward({{projection.name + " gradients", sum, {gradient_of(whole)}},
                   {projection.name + ", sum over chips", additions, {gradient_of(whole)}}});
  }
  return whole;
}

ArrayId Writer::project(const Projection& projection, ArrayId x, int64_t rows) {
  return project(projection, x, rows, products(projection, rows, job.types.activations));
}

ArrayId Writer::project(const Projection& projection, ArrayId x, int64_t rows, const Products& calls) {
  const ArrayId whole = weights(projection);
  const ArrayId y = matrix(rows, projection.outputs);
  const ArrayId dy = gradient_of(y);
  tape.forward({projection.name, calls.forward, {x, whole}, {y}});
  // The input's gradient comes first, so that the model axis can sum it while the weight's is computed.
  std::vector<Operation> gradients{
      {projection.name + ", input", calls.input_gradient, {dy, whole}, {gradient_of(x)}},
      {projection.name + ", weight", calls.weight_gradient, {x, dy}, {gradient_of(whole)}}};
  if (calls.forward.has_bias)
    gradients.push_back({projection.name + ", bias", on_matrix("column_sum", rows, projection.outputs), {dy}});
  tape.backward(std::move(gradients));
  return y;
}

ArrayId Writer::linear(const std::string& name, KernelCall forward, KernelCall backward, ArrayId x, ArrayId result) {
  tape.forward({name, std::move(forward), {x}, {result}});
  tape.backward({{name, std::move(backward), {gradient_of(result)}, {gradient_of(x)}}});
  return result;
}

ArrayId Writer::activate(const std::vector<ArrayId>& inputs, int64_t rows, int64_t cols) {
  const Settings params{{"activation", model.activation}, {"gated", model.gated_mlp}};
  const ArrayId y = matrix(rows, cols);
  tape.forward({"activation", on_matrix("activation", rows, cols, params), inputs, {y}});
  Operation gradient{"activation", on_matrix("activation_backward", rows, cols, params), inputs, {}, true};
  gradient.reads.push_back(gradient_of(y));
  std::ranges::transform(inputs, std::back_inserter(gradient.writes), gradient_of);
  tape.backward({std::move(gradient)});
  return y;
}

ArrayId Writer::norm(const std::string& name, ArrayId x, int64_t rows, int64_t cols) {
  const ArrayId y = tape.array(tape.bytes_of(x));
  tape.forward({name, on_matrix("rms_norm", rows, cols), {x}, {y}, true});
  tape.backward({{name, on_matrix("norm_backward", rows, cols), {x, gradient_of(y)}, {gradient_of(x)}, true}});
  return y;
}

ArrayId Writer::residual_norm(ArrayId x, std::optional<ArrayId> update) {
  const auto call = [&](const std::string& kernel, Settings params = {}) {
    return on_matrix(kernel, shard.residual_rows, model.width, std::move(params));
  };
  const ArrayId sum = update ? residual() : x;
  const ArrayId y = residual();
  const std::vector<ArrayId> terms = update ? std::vector{x, *update} : std::vector{x};
  if (model.layer_norm) {
    tape.forward({"residual sum", call("add"), terms, update ? std::vector{sum} : std::vector<ArrayId>()});
    tape.forward({"norm", call("layer_norm"), {sum}, {y}});
    tape.backward({{"norm, bias", call("column_sum"), {gradient_of(y)}}});
  } else if (update) {
    tape.forward({"norm", call("rms_norm", {{"residual", true}}), terms, {sum, y}});
  } else {
    tape.forward({"norm", call("rms_norm", {{"residual", true}}), terms, {y}}, call("rms_norm"));
  }
  const Settings params{{"norm", model.layer_norm ? "layer_norm" : "rms_norm"}, {"residual", true}};
  Operation gradient{"norm", call("norm_backward", params), {sum, gradient_of(y), gradient_of(sum)}, {}, true};
  std::ranges::transform(terms, std::back_inserter(gradient.writes), gradient_of);
  tape.backward({std::move(gradient)});
  return y;
}

ArrayId Writer::gather_tokens(ArrayId x, Along along) {
  if (chips(along) == 1) return x;
  const ArrayId all = shard.splits_tokens ? tape.array(times(tape.bytes_of(x), chips(along))) : x;
  if (shard.splits_tokens) exchange("activations", {Collective::all_gather, tape.bytes_of(all), along}, x, all);
  const Exchange sum{shard.splits_tokens ? Collective::reduce_scatter : Collective::all_reduce, tape.bytes_of(all),
                     along};
  tape.backward({{"activations", sum, {gradient_of(all)}, {gradient_of(x)}}});
  return all;
}

ArrayId Writer::sum_partial_results(ArrayId x, Along along) {
  if (chips(along) == 1) return x;
  const double bytes = tape.bytes_of(x);
  if (!shard.splits_tokens) {
    exchange("activations", {Collective::all_reduce, bytes, along}, x, x);
    return x;
  }
  const ArrayId part = tape.array(bytes / times(chips(along)));
  exchange("activations", {Collective::reduce_scatter, bytes, along}, x, part);
  tape.backward(
      {{"activations", Exchange{Collective::all_gather, bytes, along}, {gradient_of(part)}, {gradient_of(x)}}});
  return part;
}

}  // namespace tpusim::transformer
