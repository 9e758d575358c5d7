tpusim_component(sim USES isa PRIVATE PkgConfig::SYSTEMC)
# Without contraction, every host rounds alike and so counts the same cycles.
target_compile_options(sim PRIVATE $<$<CONFIG:Release>:-O2> -ffp-contract=off)
