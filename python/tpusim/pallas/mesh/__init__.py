"""What `shard_map` means, on the host: the chips of a mesh, their shares of an array, and JAX's collectives."""
