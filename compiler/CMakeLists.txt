tpusim_component(compiler USES isa)
