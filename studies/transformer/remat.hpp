// Which of a layer's activations wait for the backward pass, and where. The others are computed again.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "support/json.hpp"

namespace tpusim::transformer {

enum class Activation : uint8_t { input, qkv, attention, out, mlp_in, mlp_out };
enum class Home : uint8_t { hbm, host };

struct Remat {
  bool recomputes = true;  // else all that the backward pass reads stays in HBM
  std::map<Activation, Home> saved{{Activation::input, Home::hbm}};

  [[nodiscard]] bool saves(Activation activation) const { return !recomputes || saved.contains(activation); }
};

// True, false, {"keep": [...], "offload": [...]}, or the name of one of MaxText's policies.
Remat read_remat(const Json& value);
Json to_json(const Remat& remat);
// As --set takes it: "remat=true", or "remat.keep=qkv,attention remat.offload=input"
std::string to_string(const Remat& remat);

}  // namespace tpusim::transformer
