tpusim_component(compiler USES isa)
# Compiling the kernel is a sixth of a small run.
target_compile_options(compiler PRIVATE $<$<CONFIG:Release>:-O2>)
