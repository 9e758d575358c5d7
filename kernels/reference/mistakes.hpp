// Common bugs, as changes to a reference. If wrong outputs match a changed reference, the verdict can name the bug.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

namespace tpusim::reference {

struct Mistake {
  std::string_view text;
  std::string_view key;  // a setting, or an optional input
  // What the setting then is. With none, the setting or input is absent.
  std::variant<std::monostate, bool, double, std::string_view> value;
};

// Settings that no job can have. They move the two ends of the keys that a query sees.
constexpr std::string_view first_key_shift = "first key shift";
constexpr std::string_view last_key_shift = "last key shift";

inline constexpr Mistake attention_mistakes[] = {
    {"the last key is ignored", last_key_shift, -1.0},
    {"a query sees the key after its last one", last_key_shift, 1.0},
    {"the first key is ignored", first_key_shift, 1.0},
    {"a query sees the key before its window", first_key_shift, -1.0},
    {"the soft cap is left out", "soft_cap"},
    {"the sliding window is ignored", "sliding_window"},
    {"the causal mask is left out", "causal", false},
    {"the logits are not scaled", "sm_scale", 1.0},
    {"the bias is left out", "bias"},
};

inline constexpr Mistake epilogue_mistakes[] = {
    {"the activation is left out", "activation", "none"},
    {"the activation is ReLU", "activation", "relu"},
    {"the activation is GELU", "activation", "gelu"},
    {"the activation is SiLU", "activation", "silu"},
    {"the bias is left out", "bias"},
    {"the weights' scales are left out", "b_scales"},
};

inline constexpr Mistake grouped_mistakes[] = {
    {"the weights' scales are left out", "b_scales"},
};

inline constexpr Mistake routing_mistakes[] = {
    {"the weights are not normalized", "normalize", false},
    {"the weights are not scaled", "scale", 1.0},
    {"the bias is left out", "bias"},
    {"every group of experts is kept", "kept_groups"},
};

inline constexpr Mistake norm_mistakes[] = {
    {"epsilon is left out", "epsilon", 0.0},
    {"the residual is left out", "residual", false},
};

inline constexpr Mistake optimizer_mistakes[] = {
    {"the weight decay is left out", "weight_decay", 0.0},
    {"the bias correction is left out", "step", 1e9},
    {"the update is not clipped", "clip", 1e30},
    {"epsilon is left out", "epsilon", 0.0},
};

}  // namespace tpusim::reference
