// The name and meaning of what is measured of a model's step.
import { term } from "../ui/glossary";

export const modelTerms = {
  step: term("Step time", "The time in kernels, plus that of the collectives that hold them up."),
  mfu: term("MFU", "The model's FLOPs over the slice's bf16 peak in that time. Recomputation does not count."),
  tokens: term("Tokens a second", "Processed by the whole slice."),
  hbm: term("HBM for each chip", "Weights, gradients, optimizer state, activations and the KV cache."),
  cache: term("KV cache", "Its size on the whole slice."),
  parameters: term("Parameters", "All the model's weights. The active ones are those that each token meets."),
  host: term("On the host", "Each chip's activations that are offloaded between the passes."),
  price: term("Price of a million tokens", "In the currency of chip_hour_price, with the slice always this busy."),
  chipHours: term(
    "Chip-hours for a million tokens",
    "With the slice always this busy. An hour of any kind of chip counts the same.",
  ),
  exposed: term("Exposed", "Time in collectives that the kernels wait for."),
  hidden: term("Hidden", "Time in collectives that run beside the kernels, and cost the step nothing."),
  launches: term("Count", "How many times it runs in a step."),
  mesh: term(
    "Mesh",
    "The chips along the data axis, which cuts the batch, and the model axis, which cuts the weights.",
  ),
};

export const passTerms = {
  forward: term("Forward", "The kernels of the forward pass."),
  recompute: term("Recompute", "Forward kernels that run again, so that their results need not be kept."),
  backward: term("Backward", "The kernels that compute gradients."),
  update: term("Update", "The optimizer's kernels."),
};

export const hbmTerms = {
  parameters: term("Parameters", "This chip's share of the weights; in training, of the master weights."),
  gradients: term("Gradients", "This chip's share of the weights' gradients."),
  optimizer: term("Optimizer", "The optimizer's moments. A report of release 1.0 counts the master weights here too."),
  activations: term("Activations", "Those kept for the backward pass, and the largest working set."),
  cache: term("KV cache", "This chip's share of the keys and values."),
};
