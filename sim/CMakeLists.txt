tpusim_component(sim USES isa PRIVATE PkgConfig::SYSTEMC)
# Without contraction, every host rounds alike and so counts the same cycles.
target_compile_options(sim PRIVATE $<$<CONFIG:Release>:-O2> -ffp-contract=off)
# In a unit this large, GCC would stop inlining before it came to the smallest accessors.
target_compile_options(sim PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
# SystemC 2.3's sc_vector predates C++20's reversed comparisons.
target_compile_options(sim PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-ambiguous-reversed-operator>)
