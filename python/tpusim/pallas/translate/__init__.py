"""Turns a Mosaic module into source in the kernel language, given the rules for its operations. It needs no JAX."""
