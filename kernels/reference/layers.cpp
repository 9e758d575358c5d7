// The references for the parts of a transformer around its products and its attention.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/reference/formulas.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {
namespace {

std::string activation_of(const Arguments& arguments) {
  return arguments.choice("activation", {"silu", "none", "relu", "gelu"});
}

void multiply(Expected& values, const Expected& factors) {
  std::ranges::transform(values.values, factors.values, values.values.begin(), std::multiplies());
}

// By central differences, so that it shares no algebra with the kernel. At a kink it is the slope on the left.
Expected slopes(std::string_view activation, Expected x) {
  constexpr double step = 1e-7;
  Expected before = x;
  for (double& value : before.values) value -= value == 0 ? 2 * step : step;
  for (double& value : x.values) value += value == 0 ? 0 : step;
  activate(activation, before.values);
  activate(activation, x.values);
  for (size_t i = 0; i < x.values.size(); ++i) x.values[i] = (x.values[i] - before.values[i]) / (2 * step);
  return x;
}

void subtract_mean(std::span<double> row) {
  const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size());
  for (double& value : row) value -= mean;
}

double mean_product(std::span<const double> one, std::span<const double> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0) / static_cast<double>(one.size());
}

}  // namespace

Outputs activation(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  activate(activation_of(arguments), out.values);
  if (arguments.flag("gated")) multiply(out, widened(arguments.tensor("up", out.shape)));
  return single_output(std::move(out));
}

Outputs activation_gradients(const Arguments& arguments) {
  const Expected x = widened(arguments.tensor("x", {any, any}));
  const Expected d_out = widened(arguments.tensor("d_out", x.shape));
  Outputs outputs;
  Expected& dx = outputs["dx"] = slopes(activation_of(arguments), x);
  multiply(dx, d_out);
  if (arguments.flag("gated")) {
    multiply(dx, widened(arguments.tensor("up", x.shape)));
    Expected& d_up = outputs["d_up"] = x;
    activate(activation_of(arguments), d_up.values);
    multiply(d_up, d_out);
  }
  return outputs;
}

Outputs norm_gradients(const Arguments& arguments) {
  Expected x = widened(arguments.tensor("x", {any, any}));
  const int64_t columns = x.shape[1];
  const Expected weight = widened(arguments.tensor("weight", {columns}));
  const bool is_centred = arguments.choice("norm", {"rms_norm", "layer_norm"}) == "layer_norm";
  const double epsilon = arguments.number("epsilon").value_or(is_centred ? 1e-5 : 1e-6);

  Outputs outputs;
  Expected& dx = outputs["dx"] = widened(arguments.tensor("d_out", x.shape));
  Expected& d_weight = outputs["d_weight"] = filled({columns}, 0);
  for (int64_t index = 0; index < x.shape[0]; ++index) {
    const std::span<double> row = row_of(x, index);
    const std::span<double> gradient = row_of(dx, index);
    if (is_centred) subtract_mean(row);
    const double size = std::sqrt(mean_product(row, row) + epsilon);
    for (int64_t column = 0; column < columns; ++column) {
      d_weight.values[column] += gradient[column] * row[column] / size;
      gradient[column] *= weight.values[column];
    }
    const double along_row = mean_product(gradient, row) / (size * size);
    for (int64_t column = 0; column < columns; ++column)
      gradient[column] = (gradient[column] - (along_row * row[column])) / size;
    if (is_centred) subtract_mean(gradient);
  }
  if (arguments.flag("residual")) accumulate(dx.values, 0, widened(arguments.tensor("d_residual", x.shape)).values);
  return outputs;
}

Outputs rotary_embedding(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any, any}));
  const Shape angles{out.shape[0], out.shape[2]};
  arguments.require(angles[1] % 2 == 0, "an even head_dim");
  Expected cosines = widened(arguments.tensor("cosines", angles));
  Expected sines = widened(arguments.tensor("sines", angles));
  for (int64_t index = 0; index < out.shape[0] * out.shape[1]; ++index) {
    const std::span<double> head = row_of(out, index);
    const std::span<double> cosine = row_of(cosines, index / out.shape[1]);
    const std::span<double> sine = row_of(sines, index / out.shape[1]);
    for (size_t low = 0, high = head.size() / 2; high < head.size(); ++low, ++high) {
      const double turned = (head[low] * cosine[low]) - (head[high] * sine[low]);
      head[high] = (head[high] * cosine[high]) + (head[low] * sine[high]);
      head[low] = turned;
    }
  }
  return single_output(std::move(out));
}

Outputs embedding(const Arguments& arguments) {
  const Tensor& table = arguments.tensor("table", {any, any});
  const std::vector<int32_t> ids = arguments.tensor("ids", {any}).integers();
  Expected out = filled({std::ssize(ids), table.type.shape[1]}, 0);
  for (int64_t row = 0; row < out.shape[0]; ++row)
    read(table, arguments.entry("ids", ids, row, 0, table.type.shape[0] - 1) * out.shape[1], row_of(out, row));
  return single_output(std::move(out));
}

Outputs embedding_gradient(const Arguments& arguments) {
  Expected d_out = widened(arguments.tensor("d_out", {any, any}));
  const std::vector<int32_t> ids = arguments.tensor("ids", {d_out.shape[0]}).integers();
  const int64_t vocab = arguments.whole_number("vocab", 1).value_or(0);
  arguments.require(vocab > 0, "the dimension vocab");
  Outputs outputs;
  Expected& d_table = outputs["d_table"] = filled({vocab, d_out.shape[1]}, 0);
  for (int64_t row = 0; row < d_out.shape[0]; ++row)
    accumulate(row_of(d_table, arguments.entry("ids", ids, row, 0, vocab - 1)), 0, row_of(d_out, row));
  return outputs;
}

Outputs cross_entropy(const Arguments& arguments) {
  Outputs outputs;
  Expected& d_logits = outputs["d_logits"] = widened(arguments.tensor("logits", {any, any}));
  const std::vector<int32_t> labels = arguments.tensor("labels", {d_logits.shape[0]}).integers();
  Expected& loss = outputs["loss"] = filled({d_logits.shape[0]}, 0);
  for (int64_t index = 0; index < loss.shape[0]; ++index) {
    const std::span<double> row = row_of(d_logits, index);
    softmax(row);
    double& at_label = row[arguments.entry("labels", labels, index, 0, d_logits.shape[1] - 1)];
    loss.values[index] = -std::log(at_label);
    at_label -= 1;
  }
  return outputs;
}

Outputs cache_write(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any, any, any});
  const Shape& runs = x.type.shape;
  Outputs outputs;
  Expected& pages = outputs["pages"] = widened(arguments.tensor("pages", {runs[1], any, any, runs[3]}));
  const std::vector<int32_t> page_indices = arguments.tensor("page_indices", {runs[0]}).integers();
  const std::vector<int32_t> offsets = arguments.tensor("offsets", {runs[0]}).integers();
  const int64_t elements = runs[2] * runs[3];
  for (int64_t run = 0; run < runs[0]; ++run) {
    const int64_t page = arguments.entry("page_indices", page_indices, run, 0, pages.shape[1] - 1);
    const int64_t offset = arguments.entry("offsets", offsets, run, 0, pages.shape[2] - runs[2]);
    for (int64_t head = 0; head < runs[1]; ++head) {
      const int64_t slot = (((head * pages.shape[1]) + page) * pages.shape[2]) + offset;
      read(x, ((run * runs[1]) + head) * elements, std::span(pages.values).subspan(slot * runs[3], elements));
    }
  }
  return outputs;
}

}  // namespace tpusim::reference
