// Checks a tile that a kernel computes against a formula for each element.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <string>

#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {

using Formula = std::function<double(int row, int column)>;

// Small whole numbers of both signs, which every type holds exactly.
inline int x_at(int row, int column) { return (row * 37 + column * 11) % 29 - 14; }

inline Tensor input(int rows, int columns) {
  std::vector<float> values(static_cast<size_t>(rows) * columns);
  for (int i = 0; i < rows * columns; ++i) values[i] = static_cast<float>(x_at(i / columns, i % columns));
  return Tensor::from_floats({DType::f32, {rows, columns}}, values);
}

inline void check_output(const Ran& ran, const Formula& formula) {
  const std::vector<float> values = ran.floats("y");
  const auto columns = static_cast<int>(ran.outputs.at("y").type.shape.back());
  for (int i = 0; i < std::ssize(values); ++i) {
    const double expected = formula(i / columns, i % columns);
    if (std::abs(values[i] - expected) <= 1e-5 * (1 + std::abs(expected))) continue;
    FAIL_CHECK(fmt::format("y[{}, {}] is {}, not {}", i / columns, i % columns, values[i], expected));
    return;
  }
  SUCCEED();
}

// x and y are f32[16, 16] in VMEM. The tiles a and k hold x as floats and as integers, and two is a run-time 2.
inline void check_statements(const std::string& statements, const Formula& formula) {
  INFO(statements);
  const std::string source =
      with_body("kernel test(x: f32[16, 16], n: i32[1]) -> (y: f32[16, 16]):",
                "input n = 2\nprefetch n\ngrid i: 1\nblock x[16, 16] at (0, 0), y[16, 16] at (0, 0)\n"
                "a, k, two = x[...], i32(x[...]), n[0]\n" +
                    statements);
  check_output(run_kernel(source, {{"x", input(16, 16)}}), formula);
}

inline void check_tile(const std::string& expression, const Formula& formula) {
  check_statements("y[...] = f32(" + expression + ")", formula);
}

// The message with which statements like those of `check_statements` are refused.
inline std::string refusal_of(const std::string& statements, const std::string& json = "{}") {
  const std::string source = with_body("kernel test(x: f32[16, 16]) -> (y: f32[16, 16]):",
                                       "grid i: 1\nblock x[16, 16] at (0, 0), y[16, 16] at (0, 0)\n"
                                       "a, k = x[...], i32(x[...])\ny[...] = a\n" +
                                           statements);
  return outcome_of(kernel_job(source, {}, json)).error;
}

}  // namespace tpusim::testing
