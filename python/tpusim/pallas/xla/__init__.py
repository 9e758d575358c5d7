"""Times the XLA operations around a function's kernels.

`program` and `primitives` turn the jaxpr into graphs, and `fusion` groups their nodes into loop nests. `blocks` tiles a
nest, `source` writes it as a kernel, and `estimate` has the simulator time that kernel.
"""
