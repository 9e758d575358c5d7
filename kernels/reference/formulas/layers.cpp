// The parts of a transformer that rotate, gather, look up or store rows.
#include <algorithm>
#include <cmath>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {

Outputs rotary_embedding(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any, any}));
  const Shape angles{out.shape[0], out.shape[2]};
  arguments.require(angles[1] % 2 == 0, "an even head_dim");
  Expected cosines = widened(arguments.tensor("cosines", angles));
  Expected sines = widened(arguments.tensor("sines", angles));
  const double roundoff = arguments.roundoff_in("out");
  for (int64_t index = 0; index < out.shape[0] * out.shape[1]; ++index) {
    const std::span<double> head = out.row(index);
    const std::span<double> cosine = cosines.row(index / out.shape[1]);
    const std::span<double> sine = sines.row(index / out.shape[1]);
    for (int64_t low = 0, high = angles[1] / 2; high < angles[1]; ++low, ++high) {
      // Two terms cancel only if they are alike in size, so either gives the size of the noise.
      out.add_noise((index * angles[1]) + low, roundoff * head[low] * cosine[low]);
      out.add_noise((index * angles[1]) + high, roundoff * head[high] * cosine[high]);
      const double turned = (head[low] * cosine[low]) - (head[high] * sine[low]);
      head[high] = (head[high] * cosine[high]) + (head[low] * sine[high]);
      head[low] = turned;
    }
  }
  return single_output(std::move(out));
}

Outputs identity(const Arguments& arguments) { return single_output(widened(arguments.tensor("x", {any, any}))); }

Outputs embedding(const Arguments& arguments) {
  const Tensor& table = arguments.tensor("table", {any, any});
  const std::vector<int32_t> ids = arguments.tensor("ids", {any}).integers();
  Expected out = filled({std::ssize(ids), table.type.shape[1]}, 0);
  for (int64_t row = 0; row < out.shape[0]; ++row)
    read(table, arguments.entry("ids", ids, row, 0, table.type.shape[0] - 1) * out.shape[1], out.row(row));
  return single_output(std::move(out));
}

Outputs embedding_gradient(const Arguments& arguments) {
  const Tensor& d_out = arguments.tensor("d_out", {any, any});
  const int64_t columns = d_out.type.shape[1];
  const std::vector<int32_t> ids = arguments.tensor("ids", {d_out.type.shape[0]}).integers();
  const int64_t vocab = arguments.whole_number("vocab", 1).value_or(0);
  arguments.require(vocab > 0, "the dimension vocab");
  Outputs outputs;
  Expected& d_table = outputs["d_table"] = filled({vocab, columns}, 0);
  // A kernel may sum the rows with a matrix product.
  const double roundoff = std::max(arguments.roundoff_in("d_table"), arguments.product_roundoff(d_out.type.dtype));
  for (int64_t row = 0; row < std::ssize(ids); ++row) {
    const Matrix terms = read_matrix(d_out, row * columns, 1, columns);
    d_table.add(arguments.entry("ids", ids, row, 0, vocab - 1) * columns, terms.values(),
                squares(terms.view(), roundoff).values());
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
