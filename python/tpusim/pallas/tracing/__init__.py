"""Everything that needs JAX's private interfaces: posing as a TPU, finding the kernel calls and lowering them."""
