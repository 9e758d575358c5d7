// Activation functions, gated or not, and their gradients.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/reference/formulas/formulas.hpp"

namespace tpusim::reference {
namespace {

double activated(std::string_view activation, double x) {
  if (activation == "relu") return std::max(x, 0.0);
  if (activation == "silu") return x / (1 + std::exp(-x));
  if (activation != "gelu") return x;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x)))) / 2;
}

// By central differences, so that it shares no algebra with the kernel. At a kink it is the slope on the left.
double slope_at(std::string_view activation, double x) {
  constexpr double relative_step = 1e-6;
  const double before = x == 0 ? -1e-9 : x * (1 - relative_step);
  const double after = x * (1 + relative_step);
  return (activated(activation, after) - activated(activation, before)) / (after - before);
}

bool is_curved(std::string_view activation) { return activation == "gelu" || activation == "silu"; }

std::string activation_of(const Arguments& arguments) {
  return arguments.choice("activation", {"silu", "none", "relu", "gelu"});
}

void multiply(Expected& values, const Expected& factors) {
  for (size_t i = 0; i < values.values.size(); ++i) values.values[i] *= factors.values[i];
  for (size_t i = 0; i < values.noise.size(); ++i) values.noise[i] *= static_cast<float>(std::abs(factors.values[i]));
}

}  // namespace

void activate(std::string_view activation, Expected& x, double roundoff) {
  if (activation == "none") return;
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    // For a negative x, 1 + tanh cancels, and leaves an error in proportion to x and not to the result.
    if (is_curved(activation)) x.add_noise(i, roundoff * x.values[i]);
    x.values[i] = activated(activation, x.values[i]);
  }
}

Outputs activation(const Arguments& arguments) {
  Expected out = widened(arguments.tensor("x", {any, any}));
  activate(activation_of(arguments), out, arguments.roundoff_in("out"));
  if (arguments.flag("gated")) multiply(out, widened(arguments.tensor("up", out.shape)));
  return single_output(std::move(out));
}

Outputs activation_gradients(const Arguments& arguments) {
  const Expected x = widened(arguments.tensor("x", {any, any}));
  const Expected d_out = widened(arguments.tensor("d_out", x.shape));
  const std::string name = activation_of(arguments);
  const double roundoff = arguments.roundoff_in("dx");
  Outputs outputs;
  Expected& dx = outputs["dx"] = x;
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    dx.values[i] = slope_at(name, x.values[i]);
    if (is_curved(name)) dx.add_noise(i, roundoff * (1 + std::abs(x.values[i])));
  }
  multiply(dx, d_out);
  if (arguments.flag("gated")) {
    multiply(dx, widened(arguments.tensor("up", x.shape)));
    Expected& d_up = outputs["d_up"] = x;
    activate(name, d_up, arguments.roundoff_in("d_up"));
    multiply(d_up, d_out);
  }
  return outputs;
}

}  // namespace tpusim::reference
