tpusim_component(sim USES isa PRIVATE PkgConfig::SYSTEMC)
